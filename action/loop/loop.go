package loop

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A Loop is the trace of the closed Path that begins at Start.
// The loop with no steps is tr 1 = N.
type Loop struct {
	Start Offset
	Path  Path
}

// Canonical returns the one loop that stands for l and its conjugate: it has
// no backtracks, and its path is the least rotation over both senses.
// tr l is tr c, conjugated if reversed.
func (l Loop) Canonical() (c Loop, reversed bool) {
	c = l.oriented()
	if r := c.conjugate(); r.Path < c.Path {
		return r, true
	}
	return c, false
}

// oriented returns the one loop that stands for l, keeping its sense.
func (l Loop) oriented() Loop { return l.reduced().leastRotation() }

// conjugate returns the oriented form of the conjugate of a reduced loop.
func (l Loop) conjugate() Loop { return Loop{l.Start, l.Path.Reverse()}.leastRotation() }

// reduced removes every backtrack U U†, those across the start included.
func (l Loop) reduced() Loop {
	steps := make([]Step, 0, 64)
	for i := range len(l.Path) {
		if s, n := l.Path.At(i), len(steps); n > 0 && steps[n-1] == -s {
			steps = steps[:n-1]
		} else {
			steps = append(steps, s)
		}
	}
	for len(steps) > 1 && steps[0] == -steps[len(steps)-1] {
		l.Start = l.Start.Move(steps[0])
		steps = steps[1 : len(steps)-1]
	}
	switch len(steps) {
	case 0:
		return Loop{}
	case len(l.Path):
		return l
	}
	return Loop{l.Start, NewPath(steps...)}
}

// leastRotation begins l where its path is least. Rotations that tie differ
// by a period of the path, which is closed, so they begin at the same site.
func (l Loop) leastRotation() Loop {
	n, twice, best := len(l.Path), l.Path+l.Path, 0
	for i := 1; i < n; i++ {
		if twice[i] <= twice[best] && twice[i:i+n] < twice[best:best+n] {
			best = i
		}
	}
	return Loop{l.Start.Add(l.Path[:best].End()), twice[best : best+n]}
}

// compareLoops orders loops, longest first, in a way that a common translation keeps.
func compareLoops(a, b Loop) int {
	if a.Path != b.Path {
		return cmp.Or(cmp.Compare(len(b.Path), len(a.Path)), cmp.Compare(a.Path, b.Path))
	}
	return slices.Compare(a.Start[:], b.Start[:])
}

// A product is a complex product of traces in normal form: its loops are
// oriented, sorted, and none is tr 1.
type product []Loop

// newProduct returns the normal form of the loops, and how many of them were tr 1.
func newProduct(loops []Loop) (p product, trivial int) {
	p = make(product, 0, len(loops))
	for _, l := range loops {
		if l = l.oriented(); l.Path != "" {
			p = append(p, l)
		}
	}
	slices.SortFunc(p, compareLoops)
	return p, len(loops) - len(p)
}

func (p product) conjugate() product {
	q := make(product, len(p))
	for i, l := range p {
		q[i] = l.conjugate()
	}
	slices.SortFunc(q, compareLoops)
	return q
}

// anchor translates p, in place, so that its first loop starts at the origin.
func (p product) anchor() product {
	for i := len(p) - 1; i >= 0; i-- {
		p[i].Start = p[i].Start.Sub(p[0].Start)
	}
	return p
}

func (p product) links() int {
	n := 0
	for _, l := range p {
		n += len(l.Path)
	}
	return n
}

func (p product) key() string {
	b := make([]byte, 0, 128)
	for _, l := range p {
		b = append(append(b, l.Path...), 0) // no step is 0
		for _, x := range l.Start {
			b = binary.AppendVarint(b, int64(x))
		}
	}
	return string(b)
}

func compareProducts(p, q product) int { return slices.CompareFunc(p, q, compareLoops) }
