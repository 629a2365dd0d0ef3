package main

// The exponential scales X by a power of two until its eigenvalues are under
// expRadius, sums a series, and squares. Each lane has its own power.
const expRadius = 0.8

// Components of the work tile of an exponential.
const (
	workScale  = iota // 2^-k, doubled by each squaring until it is 1
	workStep          // h 2^-k
	workSeries        // the coefficients of 1, X and X²

	workInvariants = workSeries + 6     // two of X, for SU(3)
	expWork        = workInvariants + 2 // the size of the tile
)

// scaleDown records, and returns, the step h 2^-k at which eigenvalues whose
// square is at most h² bound lie within the radius. Argument 2 keeps the least 2^-k.
func (k *kernel) scaleDown(bound value, radius float64) value {
	h := k.param(0)
	r2 := k.apply(opMax, k.mul(k.times(1/(radius*radius), k.mul(h, h)), bound), k.number(0.5))
	// k = floor(E/2) + 1 for r² = 2^E m, by arithmetic on the biased exponent.
	halved := k.shift(opShiftRight, k.apply(opAddInt, r2, k.word(1<<52)), 53)
	scale := k.shift(opShiftLeft, k.apply(opSubInt, k.word(1023+511), halved), 52)
	step := k.mul(h, scale)
	k.storeAll(workScale, scale, step)
	k.store(2, 0, k.apply(opMin, scale, k.load(2, 0)))
	return step
}

// squareWhereScaled replaces the series by its square in the lanes that are still scaled down.
func (k *kernel) squareWhereScaled(square ...value) {
	scale := k.load(0, workScale)
	mask := k.less(scale, k.number(1))
	for i, v := range square {
		k.store(0, workSeries+i, k.choose(mask, v, k.load(0, workSeries+i)))
	}
	k.store(0, workScale, k.apply(opMin, k.add(scale, scale), k.number(1)))
}

func describeExponential(l *library) {
	// For u(1) and su(2), X² = -θ², and exp X = cos θ + X sin θ / θ.
	for _, s := range []shape{shapeU1, shapeSU2} {
		theta2 := func(k *kernel) value {
			p := k.loadAll(1, 0, s.Generators())
			return k.times(0.5/float64(s.N), k.dot(p, p))
		}
		l.add("expSeries"+s.name, "a0 = the series of exp(K0 a1), scaled down", func(k *kernel) {
			bound := theta2(k)
			step := k.scaleDown(bound, expRadius)
			cos, sinc := k.cosSinc(k.mul(k.mul(step, step), bound))
			k.storeAll(workSeries, cos, sinc)
		})
		l.add("expSquare"+s.name, "squares the series a0 of a1", func(k *kernel) {
			step, f0, f1 := k.load(0, workStep), k.load(0, workSeries), k.load(0, workSeries+1)
			x := k.mul(step, f1)
			k.squareWhereScaled(k.fma(k.mul(x, x).negated(), theta2(k), k.mul(f0, f0)), k.mul(k.add(f0, f0), f1))
		})
		l.add("expApply"+s.name, "a0 = (the series a3 of a1)·a2", func(k *kernel) {
			x := k.algebra(s, k.mul(k.load(3, workStep), k.load(3, workSeries+1)))
			e := s.complete(func(i, j int) cvalue {
				if i == j {
					return cvalue{k.load(3, workSeries), x(i, i).im}
				}
				return x(i, j)
			})
			k.multiplyInPlace(s, e, k.matrix(s, 2))
		})
	}
	describeExponential3(l)
	l.add("expScale", "a0 = the scaling of exp(K0 X), from a1 = X·X", func(k *kernel) {
		k.scaleDown(k.times(0.5, k.load(1, 0)), expRadius)
	})
	l.add("expDouble", "a1 = 1 where the scaling a0 is under 1, which is then doubled", func(k *kernel) {
		k.store(1, 0, k.apply(opAnd, k.less(k.load(0, workScale), k.number(1)), k.number(1)))
		k.squareWhereScaled()
	})
}

// A quadratic is f0 + f1 X + f2 X² for X in su(3), where X³ = c X + d by Cayley-Hamilton.
type quadratic [3]cvalue

type invariants struct{ c, d cvalue } // tr X²/2, which is real, and det X, which is imaginary

// timesX is X f + g.
func (k *kernel) timesX(inv invariants, f, g quadratic) quadratic {
	return quadratic{k.cfma(inv.d, f[2], g[0]), k.cfma(inv.c, f[2], k.cadd(f[0], g[1])), k.cadd(f[1], g[2])}
}

// invariants are those of step·X, for X in argument 1.
func (k *kernel) invariants(step, norm value) invariants {
	x := k.algebra(shape3, step)
	// X = iQ with Q Hermitian; a, b, c are Im X on the diagonal.
	a, b, c := x(0, 0).im, x(1, 1).im, x(2, 2).im
	modulus := func(z cvalue) value { return k.fma(z.re, z.re, k.mul(z.im, z.im)) }
	cycle := k.cmul(k.cmul(x(0, 1), x(1, 2)), x(2, 0)).im
	det := k.fma(k.mul(a, b).negated(), c, k.add(cycle, cycle))
	det = k.fma(a, modulus(x(1, 2)), k.fma(b, modulus(x(0, 2)), k.fma(c, modulus(x(0, 1)), det)))
	return invariants{cvalue{re: k.mul(k.times(-0.25, k.mul(step, step)), norm)}, cvalue{im: det}}
}

func (k *kernel) loadQuadratic(arg int) quadratic {
	return quadratic{k.cload(arg, workSeries/2), k.cload(arg, workSeries/2+1), k.cload(arg, workSeries/2+2)}
}

func describeExponential3(l *library) {
	const degree = 16 // expRadius^17/17! < 1e-16
	load := func(k *kernel) invariants {
		return invariants{cvalue{re: k.load(0, workInvariants)}, cvalue{im: k.load(0, workInvariants+1)}}
	}
	// The series is a kernel of its own, so that the processor overlaps its long chain with the next tile's.
	l.add("expInvariants3", "a0 = the invariants of K0 a1, scaled down", func(k *kernel) {
		p := k.loadAll(1, 0, 8)
		norm := k.add(k.dot(p[:4], p[:4]), k.dot(p[4:], p[4:]))
		inv := k.invariants(k.scaleDown(k.times(1.0/3, norm), expRadius), norm)
		k.storeAll(workInvariants, inv.c.re, inv.d.im)
	})
	l.add("expSeries3", "a0 = the series of the exponential, from its invariants", func(k *kernel) {
		inv := load(k)
		var f quadratic
		for n := degree; n >= 0; n-- {
			f = k.timesX(inv, f, quadratic{{re: k.number(inverseFactorial(n))}})
		}
		k.storeAll(workSeries, reals(f[:]...)...)
	})
	l.add("expSquare3", "squares the series a0", func(k *kernel) {
		inv, f := load(k), k.loadQuadratic(0)
		var square quadratic
		for n := 2; n >= 0; n-- {
			square = k.timesX(inv, square, quadratic{k.cmul(f[n], f[0]), k.cmul(f[n], f[1]), k.cmul(f[n], f[2])})
		}
		k.squareWhereScaled(reals(square[:]...)...)
	})
	l.add("expApply3", "a0 = (the series a3 of a1)·a2", func(k *kernel) {
		k.prefetch = []span{{2, runSites, shape3.Reals()}, {1, 2 * runSites, shape3.Generators()}}
		x, f := k.algebra(shape3, k.load(3, workStep)), k.loadQuadratic(3)
		square := k.product(shape3, x, x)
		var e [3][3]cvalue
		for i := range 3 {
			e[i][i] = k.cfma(f[2], cvalue{re: square(i, i).re}, k.cfma(f[1], x(i, i), f[0]))
			for j := range i {
				e[j][i] = k.cfma(f[2], square(j, i), k.cmul(f[1], x(j, i)))
				e[i][j] = k.cfma(f[2], square(j, i).conj(), k.cmul(f[1], x(i, j)))
			}
		}
		k.multiplyInPlace(shape3, func(i, j int) cvalue { return e[i][j] }, k.matrix(shape3, 2))
	})
}

func (k *kernel) normalized(row []cvalue) []cvalue {
	var re, im value
	for _, z := range row {
		re, im = k.fma(z.re, z.re, re), k.fma(z.im, z.im, im)
	}
	inverse := k.div(k.number(1), k.sqrt(k.add(re, im)))
	unit := make([]cvalue, len(row))
	for j, z := range row {
		unit[j] = k.cscale(inverse, z)
	}
	return unit
}

func describeUnitarize(l *library) {
	for _, s := range shapes {
		l.add("unitarize"+s.name, "a0 = a1 after Gram-Schmidt on its rows", func(k *kernel) {
			row := func(i int) (r []cvalue) {
				for j := range s.N {
					r = append(r, k.cload(1, i*s.N+j))
				}
				return r
			}
			put := func(i int, r []cvalue) {
				for j, z := range r {
					k.cstore(i*s.N+j, z)
				}
			}
			u := k.normalized(row(0))
			put(0, u)
			if s != shape3 {
				return
			}
			v := row(1)
			var overlap cvalue
			for j := range 3 {
				overlap = k.cfma(u[j].conj(), v[j], overlap)
			}
			for j := range 3 {
				v[j] = k.cfma(overlap.negated(), u[j], v[j])
			}
			v = k.normalized(v)
			put(1, v)
			for j := range 3 {
				k.cstore(6+j, k.thirdRow(u, v, j, cvalue{}))
			}
		})
	}
}
