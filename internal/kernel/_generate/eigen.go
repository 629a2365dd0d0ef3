package main

// The steps that diagonalise a unitary matrix. kernel.Spectrum joins them.

// Numbers under these count as 0. They are far below rounding, and their square or cube does not underflow.
const tinySquare, tinyCube = 1e-100, 1e-60

func (k *kernel) abs2(z cvalue) value     { return k.dot(reals(z), reals(z)) }
func (k *kernel) csub(a, b cvalue) cvalue { return k.cadd(a, b.negated()) }

func (k *kernel) cchoose(mask value, a, b cvalue) cvalue {
	return cvalue{k.choose(mask, a.re, b.re), k.choose(mask, a.im, b.im)}
}

// withSign is a size with the sign of x.
func (k *kernel) withSign(size, x value) value {
	return k.apply(opOr, size, k.apply(opAnd, x, k.word(1<<63)))
}

// axis is a unit c for which c² z is real and not negative.
func (k *kernel) axis(z cvalue) cvalue {
	size := k.sqrt(k.abs2(z))
	long := k.add(size, k.abs(z.re))
	c := k.cchoose(k.less(z.re, value{}), cvalue{z.im.negated(), long}, cvalue{long, z.im.negated()})
	return k.cchoose(k.less(size, k.number(tinySquare)), cvalue{re: k.number(1)}, k.normalized([]cvalue{c})[0])
}

// hermitianPart is an entry of the Hermitian part of phase times a matrix.
func (k *kernel) hermitianPart(phase, upper, lower cvalue) cvalue {
	return k.cscale(k.number(0.5), k.cadd(k.cmul(phase, upper), k.cmul(phase, lower).conj()))
}

func describeEigen(l *library) {
	l.add("jacobi", "a0 = the rotation for the block [[a1, a2], [a3, a4]], or none if |a2|² + |a3|² < K0; a5 = max(a5, its sine²)", (*kernel).jacobi)
	for _, conj := range both {
		l.add("rotateLines"+adjointTag(conj), "turns two lines of a0, a stride apart, by the rotation a1 or its conjugate", func(k *kernel) {
			k.repeat(inner, []int{0}, k.loadAll(1, 0, 3), func(v []value) {
				k.rotate(quaternion{{re: v[0]}, cvalue{v[1], v[2]}.conjIf(conj)}, place{arg: 0}, place{arg: 0, hops: 1})
			})
		})
	}
	l.add("isolate", "a0 = a unitary 3×3 matrix whose first row is a left eigenvector of the normal a1", (*kernel).isolate)
	l.add("sortPair", "orders a0 and the real a stride on; a1 = 1 if that swaps them, else 0", func(k *kernel) {
		a, b := k.load(0, 0), k.loadAt(place{0, 1, 0})
		swap := k.less(b, a)
		k.store(1, 0, k.indicator(swap))
		k.swap(swap)
	})
	l.add("swapLines", "swaps two lines of a0, a stride apart, where a1 > 0", func(k *kernel) {
		k.repeat(inner, []int{0}, []value{k.less(value{}, k.load(1, 0))}, func(mask []value) { k.swap(mask[0]) })
	})
}

func (k *kernel) swap(mask value) {
	a, b := k.load(0, 0), k.loadAt(place{0, 1, 0})
	change := k.apply(opAnd, mask, k.apply(opXor, a, b))
	a, b = k.apply(opXor, a, change), k.apply(opXor, b, change)
	k.store(0, 0, a)
	k.storeAt(place{0, 1, 0}, b)
}

// jacobi diagonalises the Hermitian part of a 2×2 block of a normal matrix, along the line through its eigenvalues.
func (k *kernel) jacobi() {
	d, upper, lower := k.cscale(k.number(0.5), k.csub(k.cload(1, 0), k.cload(4, 0))), k.cload(2, 0), k.cload(3, 0)
	phase := k.axis(k.cfma(upper, lower, k.csquare(d)))
	z, off := k.cmul(phase, d).re, k.hermitianPart(phase, upper, lower)
	size := k.abs2(off)
	idle := k.apply(opOr, k.less(size, k.number(tinySquare)), k.less(k.add(k.abs2(upper), k.abs2(lower)), k.param(0)))
	t := k.cchoose(idle, cvalue{}, k.cscale(k.inverse(k.add(z, k.withSign(k.sqrt(k.fma(z, z, size)), z))), off))
	cos := k.inverse(k.sqrt(k.plus(1, k.abs2(t))))
	sin := k.cscale(cos, t)
	k.storeAll(0, cos, sin.re, sin.im)
	k.store(5, 0, k.apply(opMax, k.abs2(sin), k.load(5, 0)))
}

// isolate takes the traceless Hermitian part h of a matrix along the longest axis of its eigenvalues. The
// eigenvalue of h that is largest in size is far from the others, on the scale of h, however close all three are.
func (k *kernel) isolate() {
	l := k.matrix(shape3, 1)
	mean := k.cscale(k.number(1.0/3), k.cadd(k.cadd(l(0, 0), l(1, 1)), l(2, 2)))
	var m [3]cvalue
	var squares, pairs cvalue
	for i := range m {
		m[i] = k.csub(l(i, i), mean)
		squares, pairs = k.cfma(m[i], m[i], squares), k.cfma(l(i, (i+1)%3), l((i+1)%3, i), pairs)
	}
	phase := k.axis(k.cadd(squares, k.cadd(pairs, pairs)))
	a, b := k.cmul(phase, m[0]).re, k.cmul(phase, m[1]).re
	diagonal := []value{a, b, k.add(a, b).negated()}
	x, y, z := k.hermitianPart(phase, l(0, 1), l(1, 0)), k.hermitianPart(phase, l(0, 2), l(2, 0)), k.hermitianPart(phase, l(1, 2), l(2, 1))
	opposite := []value{k.abs2(z), k.abs2(y), k.abs2(x)}
	p := k.fma(k.number(1.0/6), k.dot(diagonal, diagonal), k.times(1.0/3, k.add(k.add(opposite[0], opposite[1]), opposite[2])))
	det := k.fma(k.mul(a, b), diagonal[2], k.fma(k.number(2), k.cmul(k.cmul(x, z), y.conj()).re, k.dot(diagonal, opposite).negated()))
	twice := k.times(2, k.sqrt(p))
	eigenvalue := k.withSign(k.mul(twice, k.trisect(k.div(k.abs(det), k.mul(p, twice)))), det)
	var minors [3]value
	for i := range diagonal {
		diagonal[i] = k.sub(diagonal[i], eigenvalue)
	}
	for i := range minors {
		minors[i] = k.fma(diagonal[(i+1)%3], diagonal[(i+2)%3], opposite[i].negated())
	}
	h := [3][3]cvalue{{{re: diagonal[0]}, x, y}, {x.conj(), {re: diagonal[1]}, z}, {y.conj(), z.conj(), {re: diagonal[2]}}}
	// The eigenvector is orthogonal to the rows of h - eigenvalue. The largest minor leaves one out.
	notSecond, notThird := k.less(k.apply(opMax, minors[0], minors[2]), minors[1]), k.less(minors[0], minors[2])
	first, second := make([]cvalue, 3), make([]cvalue, 3)
	for j := range first {
		first[j], second[j] = k.cchoose(notSecond, h[0][j], h[1][j]), k.cchoose(notSecond, h[2][j], k.cchoose(notThird, h[0][j], h[2][j]))
	}
	cross := func(u, v []cvalue) []cvalue {
		return []cvalue{k.thirdRow(u, v, 0, cvalue{}), k.thirdRow(u, v, 1, cvalue{}), k.thirdRow(u, v, 2, cvalue{})}
	}
	vector, scalar := k.normalized(cross(first, second)), k.less(p, k.number(tinyCube))
	first = k.normalized(first)
	for i, row := range [][]cvalue{vector, first, cross(vector, first)} {
		for j, entry := range row {
			var one cvalue
			if i == j {
				one.re = k.number(1)
			}
			k.cstore(3*i+j, k.cchoose(scalar, one, entry))
		}
	}
}

// trisect is cos(arccos(r)/3) for r in [0, 1], by Newton's method on 4c³ - 3c = r.
func (k *kernel) trisect(r value) value {
	c := k.polynomial(r, []float64{0.8660254, 0.1618, -0.0278}) // a parabola through the ends, so near that three steps suffice
	for range 3 {
		square := k.mul(c, c)
		c = k.div(k.fma(k.times(8, c), square, r), k.fma(k.number(12), square, k.number(-3)))
	}
	return c
}
