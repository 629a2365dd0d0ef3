package loop

import (
	"errors"
	"fmt"
	"slices"
)

// Limits on the terms that ParseTerm and Laplacians accept.
const (
	maxLinks  = 64   // steps in all the loops of a product
	maxSpan   = 64   // links that a product covers along an axis
	MaxLength = 1024 // bytes in the text of a term
	maxParts  = 256  // complex products into which the re and im of a term multiply out
)

func (a Algebra) check() error {
	switch {
	case a.Dims < 2 || a.Dims > MaxDims:
		return fmt.Errorf("loops need 2 to %d dimensions, not %d", MaxDims, a.Dims)
	case a.Special && a.N < 2:
		return fmt.Errorf("SU(N) needs N of at least 2, not %d", a.N)
	case a.N < 1:
		return fmt.Errorf("U(N) needs N of at least 1, not %d", a.N)
	}
	return nil
}

// checkLoops reports why the product of the loops cannot be a term.
func (a Algebra) checkLoops(loops []Loop) error {
	if len(loops) == 0 {
		return errors.New("it has no loops")
	}
	if n := product(loops).links(); n > maxLinks {
		return fmt.Errorf("it has %d links, and the limit is %d", n, maxLinks)
	}
	for i, l := range loops {
		if err := a.checkLoop(l); err != nil {
			return fmt.Errorf("loop %d %w", i+1, err)
		}
	}
	if n := span(loops); n > maxSpan {
		return fmt.Errorf("it spans %d links, and the limit is %d", n, maxSpan)
	}
	return nil
}

func (a Algebra) checkLoop(l Loop) error {
	for i := range len(l.Path) {
		if mu := l.Path.At(i).Axis(); mu < 0 || mu >= a.Dims {
			return fmt.Errorf("leaves the lattice's %d dimensions", a.Dims)
		}
	}
	if slices.ContainsFunc(l.Start[a.Dims:], func(x int) bool { return x != 0 }) {
		return fmt.Errorf("starts outside the lattice's %d dimensions", a.Dims)
	}
	if end := l.Path.End(); end != (Offset{}) {
		return fmt.Errorf("is not closed: it ends %v from its start", end[:a.Dims])
	}
	if l.reduced().Path == "" {
		return errors.New("only retraces itself")
	}
	return nil
}
