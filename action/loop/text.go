package loop

import (
	"cmp"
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
	return text + " @ " + strings.Trim(fmt.Sprint(l.Start[:n]), "[]")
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
// off a start are zero. Its length, links, span and parts are limited.
func (a Algebra) ParseTerm(text string) (Term, error) {
	if err := a.check(); err != nil {
		return Term{}, err
	}
	if len(text) > MaxLength {
		return Term{}, fmt.Errorf("a term's text has %d bytes, and the limit is %d", len(text), MaxLength)
	}
	p := parser{Algebra: a, text: text, tokens: tokenPattern.FindAllStringIndex(text, -1)}
	term, err := p.term()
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
	err    error
}

// peek returns the next token in lower case, or "" at the end.
func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return strings.ToLower(p.text[p.tokens[0][0]:p.tokens[0][1]])
}

// accept reads the next token if it is the one given.
func (p *parser) accept(token string) bool {
	if p.peek() != token {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

// fail keeps the first error, and drops the tokens that are left, so that every rule soon returns.
func (p *parser) fail(format string, args ...any) {
	p.err, p.tokens = cmp.Or(p.err, fmt.Errorf(format, args...)), nil
}

func (p *parser) expected(what string) {
	if len(p.tokens) == 0 {
		p.fail("column %d: expected %s, but the text ends", len(p.text)+1, what)
		return
	}
	from, to := p.tokens[0][0], p.tokens[0][1]
	p.fail("column %d: expected %s, not %q", from+1, what, p.text[from:to])
}

func (p *parser) term() (Term, error) {
	factors := []factor{p.factor()}
	for p.accept("*") || p.peek() == "re" || p.peek() == "im" {
		factors = append(factors, p.factor())
	}
	if p.peek() != "" {
		p.expected("the end of the term")
	}
	if p.err != nil {
		return Term{}, p.err
	}
	return p.multiplyOut(factors)
}

func (p *parser) factor() (f factor) {
	f.imaginary = p.accept("im")
	if !f.imaginary && !p.accept("re") || !p.accept("(") {
		p.expected(`"re(" or "im("`)
	}
	for more := true; more; more = p.accept(";") {
		f.loops = append(f.loops, p.loop())
	}
	if !p.accept(")") {
		p.expected(`";" or ")"`)
	}
	f.power = p.power()
	return f
}

// power reads an exponent, which is 1 if it is left out.
func (p *parser) power() int {
	if !p.accept("^") {
		return 1
	}
	return p.integer("a power", 1, maxLinks)
}

func (p *parser) integer(what string, least, most int) int {
	n, err := strconv.Atoi(p.peek())
	if err != nil || n < least || n > most {
		p.expected(fmt.Sprintf("%s from %d to %d", what, least, most))
		return 0
	}
	p.tokens = p.tokens[1:]
	return n
}

// inList reports whether a list of steps or coordinates goes on.
func (p *parser) inList() bool { return !slices.Contains([]string{"", ";", "@", ")"}, p.peek()) }

func (p *parser) loop() Loop {
	l := Loop{Path: p.path()}
	for mu, more := 0, p.accept("@"); more && mu < p.Dims; mu, more = mu+1, p.inList() {
		l.Start[mu] = p.integer("a coordinate", -maxSpan, maxSpan)
	}
	return l
}

func (p *parser) path() (path Path) {
	for more := true; more; more = p.inList() {
		item, n := p.item(), p.power()
		if links := len(path) + n*len(item); n > 1 && links > maxLinks { // before powers of powers fill the memory
			p.fail("it has at least %d links, and the limit is %d", links, maxLinks)
		}
		path += Path(strings.Repeat(string(item), n))
	}
	return path
}

func (p *parser) item() Path {
	if !p.accept("(") {
		return p.step()
	}
	path := p.path()
	if !p.accept(")") {
		p.expected(`")"`)
	}
	return path
}

func (p *parser) step() Path {
	var names []string
	for mu := range p.Dims {
		for _, s := range []Step{Forward(mu), -Forward(mu)} {
			if p.accept(s.String()) {
				return NewPath(s)
			}
			names = append(names, s.String())
		}
	}
	p.expected("a step (" + strings.Join(names, ", ") + ")")
	return ""
}
