package kernel

// Heatbath redraws the link a0, in place, with the weight exp(K[Coupling] Re tr a0·a2†),
// for a coupling of at least 0. U(1) and SU(2) are drawn exactly, and SU(N) within each
// of its SU(2) subgroups in turn (Cabibbo and Marinari). U(N) has no heatbath.
func (u *Unit) Heatbath() Kernel {
	size := min(u.N, 2)
	polar, uniform, draw, finish := u.kernel("polar", size), u.kernel("uniform4"), u.kernel("draw", size), u.kernel("finish", size)
	work, numbers, inner := u.workspace("hit", hitWork), u.workspace("hit numbers", 8), new(Op)
	withDirections := u.kernel("uniform8")
	tiles := work.Tile(0, MaxRun*hitWork*u.Lanes)
	// The tiles in which some lane has yet to accept a draw.
	var pending [MaxRun]int
	var workOffsets, counterOffsets [MaxRun]int64
	pendingWork, pendingCounters := &Operand{work.Base, &workOffsets[0]}, &Operand{Offsets: &counterOffsets[0]}
	return u.overSubgroups(func(op *Op, n, subgroup int) {
		inner.set(work)
		inner.K[0] = op.K[Coupling]
		if u.N == 2 {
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
			inner.draw(op, subgroup<<attemptBits)
			inner.K[4] = inner.K[2]
			inner.draw(op, subgroup<<attemptBits|attempt)
			// A subgroup's direction takes two numbers, so two subgroups share a draw. It lies behind the four of an attempt.
			if attempt == 1 && u.N > 1 && subgroup%2 == 0 {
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
		inner.Shift[1] = (4 + subgroup%2*2) * u.vector
		finish(inner, n)
	})
}

// Overrelax reflects the link a0, in place and subgroup by subgroup, so that Re tr a0·a2† is kept.
func (u *Unit) Overrelax() Kernel {
	reflect, work, inner := u.kernel("reflect", min(u.N, 2)), u.workspace("hit", hitWork), new(Op)
	return u.overSubgroups(func(_ *Op, n, _ int) {
		inner.run(reflect, n, work)
	})
}

// overSubgroups puts each subgroup's part of a0·a2† in the work tile, lets hit
// replace it by an element of the subgroup, and multiplies a0 by that.
func (u *Unit) overSubgroups(hit func(op *Op, n, subgroup int)) Kernel {
	work, inner := u.workspace("hit", hitWork), new(Op)
	if u.N <= 2 {
		extract, rotate := u.Mul(false, true, false), u.Mul(false, false, false)
		return func(op *Op, n int) {
			inner.set(work, op.Arg[0], op.Arg[2])
			inner.Shift[0] = hitDirection * u.vector
			extract(inner, n)
			hit(op, n, 0)
			// These products read all of their factors before they write.
			inner.set(op.Arg[0], work, op.Arg[0])
			inner.Shift[1] = hitDirection * u.vector
			rotate(inner, n)
		}
	}
	extract, rotate := u.kernel("subgroupRows"), u.kernel("rotateRows")
	if u.N == 3 {
		extract, rotate = u.kernel("subgroup3"), u.kernel("rotate3")
	}
	row, column := u.walk(false)
	inner.Loop[1] = turns(u.N, column, column, column)
	return func(op *Op, n int) {
		subgroup := 0
		for gap := 1; gap < u.N; gap++ {
			inner.Stride[0], inner.Stride[1], inner.Stride[2] = gap*row, gap*row, gap*row
			for i := range u.N - gap {
				inner.set(work, op.Arg[0], op.Arg[2])
				inner.Shift[1], inner.Shift[2] = i*row, i*row
				extract(inner, n)
				hit(op, n, subgroup)
				inner.set(op.Arg[0], work)
				inner.Shift[0] = i * row
				rotate(inner, n)
				subgroup++
			}
		}
	}
}
