package kernel

import "slices"

// These kernels change the link a0 in place: U(1) and SU(2) at once, and a larger group within each of its SU(2) subgroups
// in turn (Cabibbo and Marinari), and U(N) then by a phase. A flag in K reverses that order.

// Heatbath redraws the link with the weight exp(K[Coupling] Re tr a0·a2†), for a coupling of at least 0. The flag follows the coupling.
func (u *Unit) Heatbath() Kernel { return u.overSubgroups(Coupling+1, u.redraw) }

// A hit replaces w in the work tile by the change of the link. The turn numbers the hits of one link.
type hit func(op *Op, n, turn int)

// redraw is the heatbath's hit in U(1) or SU(2), for a size of 1 or 2.
func (u *Unit) redraw(size int) hit {
	polar, uniform, draw, finish := u.kernel("polar", size), u.kernel("uniform4"), u.kernel("draw", size), u.kernel("finish", size)
	work, numbers, inner := u.workspace("hit", hitWork), u.workspace("hit numbers", 8), new(Op)
	withDirections := u.kernel("uniform8")
	tiles := work.Tile(0, MaxRun*hitWork*u.Lanes)
	// The tiles in which some lane has yet to accept a draw.
	var pending [MaxRun]int
	var workOffsets, counterOffsets [MaxRun]int64
	pendingWork, pendingCounters := &Operand{work.Base, &workOffsets[0]}, &Operand{Offsets: &counterOffsets[0]}
	return func(op *Op, n, turn int) {
		inner.set(work)
		inner.K[0] = op.K[Coupling]
		if u.Rows() < u.N {
			inner.K[0] *= 2 // Re tr is twice the real part of a quaternion
		}
		polar(inner, n)
		counters := op.Arg[1]
		pendingCounters.Base = counters.Base
		for i := range n {
			pending[i] = i
		}
		for attempt, left := 1, n; left > 0; attempt++ {
			for j, i := range pending[:left] {
				workOffsets[j], counterOffsets[j] = work.offset(i), counters.offset(i)
			}
			inner.set(numbers, pendingCounters)
			inner.draw(op, turn<<attemptBits)
			inner.K[4] = inner.K[2]
			inner.draw(op, turn<<attemptBits|attempt)
			// A subgroup's direction takes two numbers, so two subgroups share a draw. It lies behind the four of an attempt.
			if attempt == 1 && size == 2 && turn%2 == 0 {
				withDirections(inner, left)
			} else {
				uniform(inner, left)
			}
			inner.run(draw, left, pendingWork, numbers)
			still := 0
			for _, i := range pending[:left] {
				var bits uint64
				for _, flag := range tiles[(i*hitWork+hitPending)*u.Lanes:][:u.Lanes] {
					bits |= word(flag)
				}
				pending[still] = i
				still += int(bits >> 61) // 1 for the number 1, without a branch
			}
			left = still
		}
		inner.set(work, numbers)
		inner.Shift[1] = (4 + turn%2*2) * u.vector
		finish(inner, n)
	}
}

// Overrelax reflects the link so that Re tr a0·a2† is kept. K0 is the flag.
func (u *Unit) Overrelax() Kernel {
	work, inner := u.workspace("hit", hitWork), new(Op)
	return u.overSubgroups(0, func(size int) hit {
		reflect := u.kernel("reflect", size)
		return func(_ *Op, n, _ int) { inner.run(reflect, n, work) }
	})
}

// Pull moves the link by Möbius maps, to first order up the slope of Re tr a0·a2†, and sets the real a1
// to the log of the Jacobian. K0 is the flag. The reverse order with -a2 is its exact inverse.
func (u *Unit) Pull() Kernel {
	work, fill, inner := u.workspace("hit", hitWork), u.Fill(), new(Op)
	pull := u.overSubgroups(0, func(size int) hit {
		k, scale := u.kernel("pull", size), 1.0
		if size < min(u.N, 2) {
			scale = 2 / float64(u.N) // the phase's generator has N/2 times the square of a subgroup's
		}
		return func(op *Op, n, _ int) {
			inner.K[0] = scale
			inner.run(k, n, work, op.Arg[1])
		}
	})
	return func(op *Op, n int) {
		inner.K[0] = 0
		inner.run(fill, n, op.Arg[1])
		pull(op, n)
	}
}

// overSubgroups puts each subgroup's part of a0·a2† in the work tile, lets a hit
// replace it by an element of the subgroup, and multiplies a0 by that.
func (u *Unit) overSubgroups(flag int, hitOf func(size int) hit) Kernel {
	work := u.workspace("hit", hitWork)
	// whole is for a subgroup that acts on all rows at once. These products read all of an entry's factors before they write it.
	whole := func(extract, rotate Kernel, hit hit, turn int) Kernel {
		inner := new(Op)
		return func(op *Op, n int) {
			inner.set(work, op.Arg[0], op.Arg[2])
			inner.Shift[0] = hitDirection * u.vector
			extract(inner, n)
			hit(op, n, turn)
			inner.set(op.Arg[0], work, op.Arg[0])
			inner.Shift[1] = hitDirection * u.vector
			rotate(inner, n)
		}
	}
	if u.Rows() == 1 {
		return whole(u.Mul(false, true, false), u.Mul(false, false, false), hitOf(u.N), 0)
	}
	extract, rotate, hit, inner := u.kernel("subgroupRows"), u.kernel("rotateRows"), hitOf(2), new(Op)
	if u.N == 3 {
		extract, rotate = u.kernel("subgroup3"), u.kernel("rotate3")
	}
	row, column := u.walk(false)
	inner.Loop[1] = turns(u.N, column, column, column)
	type rows struct{ first, gap int } // in bytes
	var forward []rows
	for gap := 1; gap < u.N; gap++ {
		for i := range u.N - gap {
			forward = append(forward, rows{i * row, gap * row})
		}
	}
	backward := slices.Clone(forward)
	slices.Reverse(backward)
	subgroups := func(op *Op, n int, order []rows) {
		for turn, r := range order {
			inner.Stride[0], inner.Stride[1], inner.Stride[2] = r.gap, r.gap, r.gap
			inner.set(work, op.Arg[0], op.Arg[2])
			inner.Shift[1], inner.Shift[2] = r.first, r.first
			extract(inner, n)
			hit(op, n, turn)
			inner.set(op.Arg[0], work)
			inner.Shift[0] = r.first
			rotate(inner, n)
		}
	}
	phase := func(*Op, int) {}
	if !u.Special {
		phase = whole(u.Trace(true, false), u.Scale(false, false, false), hitOf(1), len(forward))
	}
	return func(op *Op, n int) {
		if op.K[flag] == 0 {
			subgroups(op, n, forward)
			phase(op, n)
		} else {
			phase(op, n)
			subgroups(op, n, backward)
		}
	}
}
