package kernel

import (
	"fmt"
	"slices"
	"unsafe"

	"latflow/internal/lie"
)

// A Unit hands out the kernels of one group. Those that are made of several
// generated ones share its work space, so each goroutine needs its own Unit.
//
// Below, a0 is op.Arg[0], the result, and K0 is op.K[0]. With add, the result is
// added to a0.
type Unit struct {
	*Set
	lie.Group
	vector int // bytes
	work   map[workKey]*Operand
}

type workKey struct {
	purpose string
	reals   int
}

// NewUnit returns a Unit for a group.
func NewUnit(s *Set, g lie.Group) *Unit {
	return &Unit{Set: s, Group: g, vector: 8 * s.Lanes, work: map[workKey]*Operand{}}
}

// Scratch returns MaxRun fresh tiles of the given number of reals.
func (u *Unit) Scratch(reals int) *Operand {
	return &Operand{unsafe.Pointer(&Aligned(MaxRun * reals * u.Lanes)[0]), Strided(8 * reals * u.Lanes)}
}

// Repeated returns a run that is one fresh tile, again and again.
func (u *Unit) Repeated(reals int) *Operand {
	return &Operand{unsafe.Pointer(&Aligned(reals * u.Lanes)[0]), Strided(0)}
}

// shaped reports whether the products and traces have kernels of their own.
func (u *Unit) shaped() bool { return u.Specialised() || u.N == 3 }

// large reports whether the group is one of those above SU(3) whose algebra has kernels of its own.
func (u *Unit) large() bool { return u.Special && u.N > 3 && u.N <= largestN }

func (u *Unit) workspace(purpose string, reals int) *Operand {
	key := workKey{purpose, reals}
	if u.work[key] == nil {
		u.work[key] = u.Scratch(reals)
	}
	return u.work[key]
}

func adjointTag(adjoint bool) string {
	if adjoint {
		return "A"
	}
	return "N"
}

func addTag(add bool) string {
	if add {
		return "Add"
	}
	return "Set"
}

// inChunks covers a tile of any size with the kernels of the generated widths, which chunk gives by their
// name. The arguments in moving advance from chunk to chunk.
func (u *Unit) inChunks(reals int, moving []int, chunk func(width string, first bool) Kernel) Kernel {
	var kernels []Kernel
	var starts []int
	loop := Loop{Count: reals / loopWidth}
	for _, arg := range moving {
		loop.Step[arg] = loopWidth * u.vector
	}
	done := 0
	if reals > slices.Max(widths) {
		kernels, starts = []Kernel{looped(chunk(fmt.Sprint(loopWidth, "s"), true), Loop{}, loop)}, []int{0}
		done = loop.Count * loopWidth
	}
	for _, w := range slices.Backward(widths) {
		for ; done+w <= reals; done += w {
			kernels, starts = append(kernels, chunk(fmt.Sprint(w), done == 0)), append(starts, done*u.vector)
		}
	}
	if len(kernels) == 1 {
		return kernels[0]
	}
	return func(op *Op, n int) {
		shift := op.Shift
		for i, k := range kernels {
			for _, arg := range moving {
				op.Shift[arg] = shift[arg] + starts[i]
			}
			k(op, n)
		}
		op.Shift = shift
	}
}

// looped gives a kernel its loops.
func looped(k Kernel, outer, inner Loop) Kernel {
	loops := [...]Loop{outer, inner}
	return func(op *Op, n int) {
		op.Loop = loops
		k(op, n)
	}
}

// turns is a loop that moves the first arguments by the given bytes.
func turns(count int, steps ...int) Loop {
	loop := Loop{Count: count}
	copy(loop.Step[:], steps)
	return loop
}

// Copy is a0 = a1. a0 may be a1.
func (u *Unit) Copy(reals int) Kernel {
	return u.inChunks(reals, []int{0, 1}, func(w string, _ bool) Kernel { return u.kernel("copy", w) })
}

// Permute is a0 = a1 with its lanes reordered by the Permutation a2.
func (u *Unit) Permute(reals int) Kernel {
	return u.inChunks(reals, []int{0, 1}, func(w string, _ bool) Kernel { return u.kernel("permute", w) })
}

// Choose is a0 = a1 where the real a3 is positive, and a2 elsewhere. a0 may be either.
func (u *Unit) Choose(reals int) Kernel {
	return u.inChunks(reals, []int{0, 1, 2}, func(w string, _ bool) Kernel { return u.kernel("choose", w) })
}

// Combine is a0 = K0 a1 + K1 a2 + ..., of up to MaxTerms terms. a0 may be any of them.
func (u *Unit) Combine(reals, terms int, add bool) Kernel {
	return u.inChunks(reals, []int{0, 1, 2, 3, 4}, func(w string, _ bool) Kernel {
		return u.kernel("combine", w, "x", terms, addTag(add))
	})
}

// Dot is the real a0 = K0 Σ a1·a2.
func (u *Unit) Dot(reals int, add bool) Kernel {
	return u.inChunks(reals, []int{1, 2}, func(w string, first bool) Kernel { return u.kernel("dot", w, addTag(add || !first)) })
}

// Fill is the real a0 = K0.
func (u *Unit) Fill() Kernel { return u.kernel("fill") }

// Mix is the complex a0 = K0 Re a1 + i K1 Im a1 + K2 Re a2 + ..., of up to MaxTerms
// terms. Without add, it also adds the real K[2 MaxTerms].
func (u *Unit) Mix(terms int, add bool) Kernel { return u.kernel("mix", terms, addTag(add)) }

// ComplexMul is a0 = a1·a2 for complex numbers, each conjugated or not.
func (u *Unit) ComplexMul(conjA, conjB, add bool) Kernel {
	return u.kernel("mul1", adjointTag(conjA), adjointTag(conjB), addTag(add))
}

// Accumulate adds the real a1 to the three limbs a0. Limb i takes whole multiples of
// the quantum q for which K_i = 1.5·2^52 q, so that its sum is exact in any order.
func (u *Unit) Accumulate() Kernel { return u.kernel("accumulate") }

func fill(s []float64, x float64) {
	for i := range s {
		s[i] = x
	}
}
