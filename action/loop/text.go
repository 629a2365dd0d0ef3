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
// "re(x y -x -y)" or "re(x y -x -y; x -y -x y @ 0 1)". Model files store this
// text, so it must not change.
func (t Term) String() string {
	var names []string
	if len(t.Monomials) > 0 {
		for _, l := range t.Monomials[0].Loops {
			names = append(names, l.String())
		}
	}
	return "re(" + strings.Join(names, "; ") + ")"
}

// ParseTerm reads what Term.String writes, and symmetrizes it:
//
//	term = "re" "(" loop { ";" loop } ")"
//	loop = step { step } [ "@" integer { integer } ]
//	step = [ "-" ] ( "x" | "y" | "z" | "t" )
//
// Letter case is free, and so is space around the punctuation. Coordinates
// left off a start are zero. The limits are MaxLength, MaxLinks and MaxSpan.
func (a Algebra) ParseTerm(text string) (Term, error) {
	if err := a.check(); err != nil {
		return Term{}, err
	}
	if len(text) > MaxLength {
		return Term{}, fmt.Errorf("a term's text has %d bytes, and the limit is %d", len(text), MaxLength)
	}
	p := parser{Algebra: a, text: text, tokens: tokenPattern.FindAllStringIndex(text, -1)}
	loops, err := p.term()
	if err == nil {
		err = a.checkLoops(loops)
	}
	if err != nil {
		return Term{}, fmt.Errorf("term %q: %w", text, err)
	}
	return a.Symmetrize(loops...), nil
}

var tokenPattern = regexp.MustCompile(`[();@]|[^();@\s]+`)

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

func (p *parser) term() ([]Loop, error) {
	if !p.accept("re") || !p.accept("(") {
		return nil, p.expected(`"re("`)
	}
	var loops []Loop
	for more := true; more; more = p.accept(";") {
		l, err := p.loop()
		if err != nil {
			return nil, err
		}
		loops = append(loops, l)
	}
	if !p.accept(")") {
		return nil, p.expected(`";" or ")"`)
	}
	if p.peek() != "" {
		return nil, p.expected("the end of the term")
	}
	return loops, nil
}

// inList reports whether a list of steps or coordinates goes on.
func (p *parser) inList() bool { return !slices.Contains([]string{"", ";", "@", ")"}, p.peek()) }

func (p *parser) loop() (Loop, error) {
	var l Loop
	for more := true; more; more = p.inList() {
		s, err := p.step()
		if err != nil {
			return Loop{}, err
		}
		l.Path += NewPath(s)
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
