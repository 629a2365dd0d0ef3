package loop

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// String writes the path and then, unless it is the origin, the start, as in
// "x y -x -y @ 0 1". Zeros after the second coordinate are left off the end.
func (l Loop) String() string {
	text := l.Path.String()
	if l.Start == (Offset{}) {
		return text
	}
	n := MaxDims
	for n > 2 && l.Start[n-1] == 0 {
		n--
	}
	text += " @"
	for _, x := range l.Start[:n] {
		text += " " + strconv.Itoa(x)
	}
	return text
}

// String names a symmetrized term by the loops of its first monomial, as in
// "re(x y -x -y)" or "re(x y -x -y; x -y -x y @ 0 1)", and a combination of them by
// its factors, as in "im(x y -x -y)^2". Model files store this text, so it must not change.
func (t Term) String() string {
	switch {
	case t.name != "":
		return t.name
	case len(t.Monomials) == 0:
		return "re()"
	}
	return factor{loops: t.Monomials[0].Loops, power: 1}.String()
}

func (f factor) String() string {
	var names []string
	for _, l := range f.loops {
		names = append(names, l.String())
	}
	text := "re("
	if f.imaginary {
		text = "im("
	}
	if text += strings.Join(names, "; ") + ")"; f.power > 1 {
		text += "^" + strconv.Itoa(f.power)
	}
	return text
}

// ParseTerm reads a product of real and imaginary parts of products of traces,
// such as Term.String writes, and sums it over the lattice's symmetries:
//
//	term   = factor { [ "*" ] factor }
//	factor = ( "re" | "im" ) "(" loop { ";" loop } ")" [ power ]
//	loop   = path [ "@" integer { integer } ]
//	path   = item { item }
//	item   = ( step | "(" path ")" ) [ power ]
//	step   = [ "-" ] ( "x" | "y" | "z" | "t" )
//	power  = "^" integer
//
// Letter case is free, and so is space around the punctuation. Coordinates left
// off a start are zero. The limits are MaxLength, MaxLinks, MaxSpan and MaxParts.
func (a Algebra) ParseTerm(text string) (Term, error) {
	if err := a.check(); err != nil {
		return Term{}, err
	}
	if len(text) > MaxLength {
		return Term{}, fmt.Errorf("a term's text has %d bytes, and the limit is %d", len(text), MaxLength)
	}
	p := parser{Algebra: a, text: text, tokens: tokenPattern.FindAllStringIndex(text, -1)}
	var term Term
	factors, err := p.term()
	if err == nil {
		term, err = a.multiplyOut(factors)
	}
	if err != nil {
		return Term{}, fmt.Errorf("term %q: %w", text, err)
	}
	return term, nil
}

var tokenPattern = regexp.MustCompile(`[();@^*]|[^();@^*\s]+`)

type parser struct {
	Algebra
	text   string
	tokens [][]int // the bounds in text of the tokens not yet read
}

// peek returns the next token in lower case, or "" at the end.
func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return strings.ToLower(p.text[p.tokens[0][0]:p.tokens[0][1]])
}

func (p *parser) skip() { p.tokens = p.tokens[1:] }

// accept reads the next token if it is the one given.
func (p *parser) accept(token string) bool {
	if p.peek() != token {
		return false
	}
	p.skip()
	return true
}

func (p *parser) expected(what string) error {
	if len(p.tokens) == 0 {
		return fmt.Errorf("column %d: expected %s, but the text ends", len(p.text)+1, what)
	}
	from, to := p.tokens[0][0], p.tokens[0][1]
	return fmt.Errorf("column %d: expected %s, not %q", from+1, what, p.text[from:to])
}

func (p *parser) term() (factors []factor, err error) {
	for more := true; more; more = p.accept("*") || p.peek() == "re" || p.peek() == "im" {
		f, err := p.factor()
		if err != nil {
			return nil, err
		}
		factors = append(factors, f)
	}
	if p.peek() != "" {
		return nil, p.expected("the end of the term")
	}
	return factors, nil
}

func (p *parser) factor() (f factor, err error) {
	f.imaginary = p.accept("im")
	if !f.imaginary && !p.accept("re") || !p.accept("(") {
		return f, p.expected(`"re(" or "im("`)
	}
	for more := true; more; more = p.accept(";") {
		l, err := p.loop()
		if err != nil {
			return f, err
		}
		f.loops = append(f.loops, l)
	}
	if !p.accept(")") {
		return f, p.expected(`";" or ")"`)
	}
	f.power, err = p.power()
	return f, err
}

// power reads an exponent, which is 1 if it is left out.
func (p *parser) power() (int, error) {
	if !p.accept("^") {
		return 1, nil
	}
	n, err := strconv.Atoi(p.peek())
	if err != nil || n < 1 || n > MaxLinks {
		return 0, p.expected(fmt.Sprintf("a power from 1 to %d", MaxLinks))
	}
	p.skip()
	return n, nil
}

// inList reports whether a list of steps or coordinates goes on.
func (p *parser) inList() bool { return !slices.Contains([]string{"", ";", "@", ")"}, p.peek()) }

func (p *parser) path() (path Path, err error) {
	for more := true; more; more = p.inList() {
		item, err := p.item()
		if err != nil {
			return "", err
		}
		n, err := p.power()
		if err != nil {
			return "", err
		}
		if links := len(path) + n*len(item); n > 1 && links > MaxLinks { // before powers of powers fill the memory
			return "", fmt.Errorf("it has at least %d links, and the limit is %d", links, MaxLinks)
		}
		path += Path(strings.Repeat(string(item), n))
	}
	return path, nil
}

func (p *parser) item() (Path, error) {
	if !p.accept("(") {
		s, err := p.step()
		return NewPath(s), err
	}
	path, err := p.path()
	if err == nil && !p.accept(")") {
		err = p.expected(`")"`)
	}
	return path, err
}

func (p *parser) loop() (l Loop, err error) {
	if l.Path, err = p.path(); err != nil {
		return Loop{}, err
	}
	for mu, more := 0, p.accept("@"); more && mu < p.Dims; mu, more = mu+1, p.inList() {
		x, err := strconv.Atoi(p.peek())
		if err != nil || x < -MaxSpan || x > MaxSpan {
			return Loop{}, p.expected(fmt.Sprintf("a coordinate from %d to %d", -MaxSpan, MaxSpan))
		}
		l.Start[mu] = x
		p.skip()
	}
	return l, nil
}

func (p *parser) step() (Step, error) {
	var names []string
	for mu := range p.Dims {
		for _, s := range []Step{Forward(mu), -Forward(mu)} {
			if p.accept(s.String()) {
				return s, nil
			}
			names = append(names, s.String())
		}
	}
	return 0, p.expected("a step (" + strings.Join(names, ", ") + ")")
}
