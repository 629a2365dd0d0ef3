package main

// Rational-quadratic splines (arXiv:1906.04032). kernel.Spline says what their values mean. No lane can pick its own
// bin, so the kernels loop over all, with a weight that is 1 for the wanted bin and 0 for the others.

// A table has these reals for each bin, and for one more at either end. The sizes are not normalised.
const (
	binSize     = 0 // its width and height
	binCorner   = 2 // the sums of those before it
	binKnot     = 4 // the value of its lower knot
	binLogSlope = 5 // d log size / d value
	binReals    = 7
)

// A point has these reals. It starts with those of its bin, up to binKnot.
const (
	pointNextKnot = binKnot + 1
	pointBefore   = pointNextKnot + 1 // the size of the bin before
	pointAfter    = pointBefore + 2
	pointLeft     = pointAfter + 2 // the number of bins from its own on
	pointArgument = pointLeft + 1
	pointTotal    = pointArgument + 1 // of all widths and heights
	pointReals    = pointTotal + 2
)

// The seeds of a gradient are the cotangents that the bins then collect.
const (
	seedBins   = 0 // the point's bin, the one before and the one after
	seedOwn    = 3 // of the logarithms of its width and height
	seedSides  = 5 // of those of its neighbours' heights, and minus those of their widths
	seedKnots  = 7 // of the values of its two knots
	seedCorner = 9 // of the sizes before it
	seedCommon = 11
	seedReals  = 13
)

func (k *kernel) abs(x value) value             { return k.apply(opAnd, x, k.word(1<<63-1)) }
func (k *kernel) indicator(mask value) value    { return k.apply(opAnd, mask, k.number(1)) }
func (k *kernel) inverse(x value) value         { return k.div(k.number(1), x) }
func (k *kernel) plus(c float64, x value) value { return k.add(k.number(c), x) }

// clamp keeps a NaN.
func (k *kernel) clamp(x, most value) value {
	return k.apply(opMin, most, k.apply(opMax, value{}, x))
}

// positives gives (1 + |x| + x²/2)^(sign x) and its logarithmic derivative for two x, with one division.
func (k *kernel) positives(x [2]value) (y, logSlope [2]value) {
	var size, q [2]value
	for i := range x {
		size[i] = k.plus(1, k.abs(x[i]))
		q[i] = k.fma(k.times(0.5, size[i]), size[i], k.number(0.5))
	}
	both := k.inverse(k.mul(q[0], q[1]))
	for i := range x {
		inverse := k.mul(both, q[1-i])
		y[i], logSlope[i] = k.choose(k.less(x[i], value{}), inverse, q[i]), k.mul(size[i], inverse)
	}
	return y, logSlope
}

// A bin is that of a point, in a spline of [0, 1].
type bin struct {
	size, corner, scale [2]value // scale normalises the table's sizes
	d, dLog             [2]value // the slopes at its ends, and d log d / d value
	mean                value    // its mean slope
	along               value    // the argument's share of it
}

func (k *kernel) loadBin(arg, axis int) (b bin) {
	at := func(comp int) value { return k.load(arg, comp) }
	b.along = k.clamp(k.div(k.sub(at(pointArgument), at(binCorner+axis)), at(binSize+axis)), k.number(1))
	for i := range 2 {
		b.scale[i] = k.inverse(at(pointTotal + i))
		b.size[i], b.corner[i] = k.mul(at(binSize+i), b.scale[i]), k.mul(at(binCorner+i), b.scale[i])
	}
	b.mean = k.div(b.size[1], b.size[0])
	b.d, b.dLog = k.positives([2]value{at(binKnot), at(pointNextKnot)})
	for end, side := range []int{pointBefore, pointAfter} {
		beside := k.div(k.mul(at(side+1), b.scale[1]), k.mul(at(side), b.scale[0]))
		b.d[end] = k.mul(b.d[end], k.sqrt(k.mul(beside, b.mean)))
	}
	return b
}

// A segment is a spline within a bin: y = y0 + h ratio, and its slope is (mean/below)² above.
type segment struct {
	bin
	rest, m, excess             value // 1 - ξ, ξ (1 - ξ) and d0 + d1 - 2 mean, at the share ξ
	ratio, overAbove, overBelow value
	slope, bend                 value
}

func (k *kernel) segment(b bin) segment {
	xi, twice := b.along, k.add(b.mean, b.mean)
	s := segment{bin: b, rest: k.plus(1, xi.negated()), excess: k.sub(k.add(b.d[0], b.d[1]), twice)}
	s.m = k.mul(xi, s.rest)
	square, turn := k.mul(xi, xi), k.sub(s.rest, xi)
	above := k.dot([]value{b.d[1], twice, b.d[0]}, []value{square, s.m, k.mul(s.rest, s.rest)})
	s.overAbove, s.overBelow = k.inverse(above), k.inverse(k.fma(s.excess, s.m, b.mean))
	s.ratio = k.mul(k.fma(b.mean, square, k.mul(b.d[0], s.m)), s.overBelow)
	steep := k.mul(b.mean, s.overBelow)
	s.slope = k.mul(k.mul(steep, steep), above)
	rise := k.dot([]value{b.d[1], b.mean, b.d[0].negated()}, []value{xi, turn, s.rest})
	s.bend = k.div(k.fma(rise, s.overAbove, k.mul(k.mul(s.excess, turn), s.overBelow).negated()), k.times(0.5, b.size[0]))
	return s
}

func describeSplines(l *library) {
	l.add("splineTable", "a0 = the table of the values a1, which is periodic if K0 > 0", (*kernel).splineTable)
	for axis, name := range []string{"X", "Y"} {
		l.add("splineLocate"+name, "a0 = the point of the table a1 at a2", func(k *kernel) { k.splineLocate(axis) })
	}
	l.add("splineForward", "a0 = y, and a stride apart its slope and d log slope / dx, at the point a1", func(k *kernel) {
		s := k.segment(k.loadBin(1, 0))
		for hops, v := range []value{k.clamp(k.fma(s.size[1], s.ratio, s.corner[1]), k.number(1)), s.slope, s.bend} {
			k.storeAt(place{0, hops, 0}, v)
		}
	})
	l.add("splineInverse", "a0 = x at the point a1", func(k *kernel) {
		s := k.loadBin(1, 1)
		b := k.fma(s.along.negated(), k.fma(k.number(-2), s.mean, k.add(s.d[0], s.d[1])), s.d[0])
		c := k.times(2, k.mul(s.mean, s.along))
		root := k.sqrt(k.apply(opMax, value{}, k.fma(b, b, k.times(2, k.mul(k.sub(s.mean, b), c)))))
		k.store(0, 0, k.fma(s.size[0], k.clamp(k.div(c, k.add(b, root)), k.number(1)), s.corner[0]))
	})
	l.add("splineSeeds", "a0 = the seeds of a2 y + a3 log slope at the point a1, for K1 bins; a4 takes that of the last value", (*kernel).splineSeeds)
	l.add("splineSpread", "a0 += the gradient that the seeds a2 give the values of the table a1", (*kernel).splineSpread)
}

// splineTable takes a table whose stride spans all bins, and values whose stride leads from the widths to the heights and the knots.
func (k *kernel) splineTable() {
	sums := k.loop(inner, []int{0, 1}, make([]value, 2), func(sums []value) []value {
		size, logSlope := k.positives([2]value{k.load(1, 0), k.loadAt(place{1, 1, 0})})
		k.storeAll(binReals, size[0], size[1], sums[0], sums[1], k.loadAt(place{1, 2, 0}), logSlope[0], logSlope[1])
		return []value{k.fma(size[0], k.number(1), sums[0]), k.fma(size[1], k.number(1), sums[1])}
	})
	periodic := k.less(value{}, k.param(0))
	for i := range 2 {
		first, last := k.load(0, binReals+binSize+i), k.loadAt(place{0, 1, binSize + i})
		k.store(0, binSize+i, k.choose(periodic, last, first))
		k.storeAt(place{0, 1, binReals + binSize + i}, k.choose(periodic, first, last))
		k.storeAt(place{0, 1, binReals + binCorner + i}, sums[i])
	}
	k.storeAt(place{0, 1, binReals + binKnot}, k.choose(periodic, k.loadAt(place{1, 2, 0}), k.loadAt(place{1, 3, 0})))
}

func (k *kernel) splineLocate(axis int) {
	const underOne = 1 - 0x1p-52
	for i := range 2 {
		k.store(0, pointTotal+i, k.loadAt(place{1, 1, binReals + binCorner + i}))
	}
	k.store(0, pointArgument, k.mul(k.clamp(k.load(2, 0), k.number(underOne)), k.loadAt(place{1, 1, binReals + binCorner + axis})))
	const own, next = binReals, 2 * binReals
	wanted := []int{own + binSize, own + binSize + 1, own + binCorner, own + binCorner + 1, own + binKnot, next + binKnot, binSize, binSize + 1, next + binSize, next + binSize + 1}
	k.storeAll(0, k.loop(inner, []int{1}, make([]value, len(wanted)+1), func(sums []value) []value {
		under := func(bin int) value {
			return k.indicator(k.less(k.load(0, pointArgument), k.load(1, bin+binCorner+axis)))
		}
		reached := under(next)
		sums[pointLeft] = k.fma(reached, k.number(1), sums[pointLeft])
		hit := k.sub(reached, under(own))
		for i, comp := range wanted {
			sums[i] = k.fma(hit, k.load(1, comp), sums[i])
		}
		return sums
	})...)
}

func (k *kernel) splineSeeds() {
	s, yBar, logBar := k.segment(k.loadBin(1, 0)), k.load(2, 0), k.load(3, 0)
	ratioBar, xBar := k.mul(k.mul(yBar, s.size[1]), s.overBelow), k.fma(yBar, s.slope, k.mul(logBar, s.bend))
	square, flat := k.mul(s.along, s.along), k.fma(k.number(-2), s.m, k.number(1))
	shift := k.mul(k.times(-2, s.m), s.overBelow)
	logMeanBar := k.fma(k.mul(s.mean, ratioBar), k.fma(s.ratio.negated(), flat, square),
		k.mul(k.times(2, logBar), k.fma(s.mean, k.fma(s.m, s.overAbove, k.mul(flat, s.overBelow).negated()), k.number(1))))
	var sides, knots [2]value
	for end, c := range [2][2]value{{k.plus(1, s.ratio.negated()), k.mul(s.rest, s.rest)}, {s.ratio.negated(), square}} {
		logBar := k.mul(s.d[end], k.fma(k.mul(ratioBar, s.m), c[0], k.mul(logBar, k.fma(c[1], s.overAbove, shift))))
		sides[end], knots[end] = k.times(0.5, logBar), k.mul(logBar, s.dLog[end])
	}
	both := k.add(sides[0], sides[1])
	for i, c := range [2]struct{ corner, along, sides, mean value }{
		{xBar.negated(), s.along, both.negated(), logMeanBar.negated()}, {yBar, s.ratio, both, logMeanBar},
	} {
		own := k.fma(k.mul(c.corner, c.along), s.size[i], k.add(c.mean, c.sides))
		k.store(0, seedOwn+i, own)
		k.store(0, seedCorner+i, k.mul(c.corner, s.scale[i]))
		k.store(0, seedCommon+i, k.mul(k.fma(c.corner, s.corner[i], k.add(own, c.sides)), s.scale[i]))
	}
	periodic, left, one := k.less(value{}, k.param(0)), k.load(1, pointLeft), k.number(1)
	index, lastIndex := k.sub(k.param(1), left), k.sub(k.param(1), one)
	first, last := k.less(index, one), k.less(left, k.number(2))
	k.storeAll(seedBins, index, k.choose(first, k.apply(opAnd, periodic, lastIndex), k.sub(index, one)),
		k.choose(last, k.choose(periodic, value{}, lastIndex), k.add(index, one)))
	edge := k.apply(opAnd, last, k.choose(periodic, value{}, knots[1]))
	k.storeAll(seedSides, sides[0], sides[1], knots[0], k.sub(knots[1], edge))
	k.storeAt(place{4, 3, 0}, k.add(k.loadAt(place{4, 3, 0}), edge))
}

func (k *kernel) splineSpread() {
	seed := func(comp int) value { return k.load(2, comp) }
	k.loop(inner, []int{0, 1}, make([]value, 1), func(index []value) []value {
		var is [3]value // 1 - distance², or 0
		for i := range is {
			distance := k.sub(index[0], seed(seedBins+i))
			is[i] = k.apply(opMax, k.fma(distance.negated(), distance, k.number(1)), value{})
		}
		sides, before := k.fma(is[1], seed(seedSides), k.mul(is[2], seed(seedSides+1))), k.less(index[0], seed(seedBins))
		for i, side := range []value{sides.negated(), sides} {
			common := k.sub(k.apply(opAnd, before, seed(seedCorner+i)), seed(seedCommon+i))
			logBar := k.fma(common, k.load(1, binReals+binSize+i), k.fma(is[0], seed(seedOwn+i), side))
			k.storeAt(place{0, i, 0}, k.fma(logBar, k.load(1, binReals+binLogSlope+i), k.loadAt(place{0, i, 0})))
		}
		knot := place{0, 2, 0}
		k.storeAt(knot, k.fma(is[0], seed(seedKnots), k.fma(is[2], seed(seedKnots+1), k.loadAt(knot))))
		return []value{k.fma(k.number(1), k.number(1), index[0])}
	})
}
