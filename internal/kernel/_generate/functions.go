package main

import "math"

// polynomial is Σ c_i x^i. Even and odd powers form two chains, which halves the latency.
func (k *kernel) polynomial(x value, c []float64) value {
	square := k.mul(x, x)
	var sums [2]value
	for i := len(c) - 1; i >= 0; i-- {
		sums[i%2] = k.fma(sums[i%2], square, k.number(c[i]))
	}
	return k.fma(sums[1], x, sums[0])
}

func series(terms int, coefficient func(i int) float64) []float64 {
	c := make([]float64, terms)
	for i := range c {
		c[i] = coefficient(i)
	}
	return c
}

func inverseFactorial(n int) float64 { return 1 / math.Gamma(float64(n+1)) }

func alternating(i int) float64 { return float64(1 - 2*(i%2)) }

// cosSinc gives cos θ and sin θ / θ from θ², to rounding for |θ| ≤ 0.8.
func (k *kernel) cosSinc(square value) (cos, sinc value) {
	cos = k.polynomial(square, series(9, func(i int) float64 { return alternating(i) * inverseFactorial(2*i) }))
	sinc = k.polynomial(square, series(8, func(i int) float64 { return alternating(i) * inverseFactorial(2*i+1) }))
	return cos, sinc
}

func (k *kernel) csquare(z cvalue) cvalue {
	return cvalue{k.fma(z.im.negated(), z.im, k.mul(z.re, z.re)), k.mul(k.add(z.re, z.re), z.im)}
}

// halfCircle is e^{iπ(u - 1/2)} for u in [0, 1]. Its square covers the whole circle.
func (k *kernel) halfCircle(u value) cvalue {
	theta := k.fma(u, k.number(math.Pi/2), k.number(-math.Pi/4))
	cos, sinc := k.cosSinc(k.mul(theta, theta))
	return k.csquare(cvalue{cos, k.mul(theta, sinc)})
}

// log is the logarithm of a positive normal number x = 2^e m, with m within a
// factor √2 of 1: e log 2 + 2 artanh((m - 1)/(m + 1)).
func (k *kernel) log(x value) value {
	const mantissa = 1<<52 - 1
	low := math.Float64bits(math.Sqrt(0.5))
	shifted := k.apply(opAddInt, x, k.word(math.Float64bits(1)-low))
	e := k.sub(k.apply(opOr, k.shift(opShiftRight, shifted, 52), k.number(1<<52)), k.number(1<<52+1023))
	m := k.apply(opAddInt, k.apply(opAnd, shifted, k.word(mantissa)), k.word(low))
	s := k.div(k.sub(m, k.number(1)), k.add(m, k.number(1)))
	artanh := k.polynomial(k.mul(s, s), series(10, func(i int) float64 { return 2 / float64(2*i+1) }))
	return k.fma(s, artanh, k.times(math.Ln2, e))
}

func describeFunctions(l *library) {
	l.add("angle", "a0 = arg a1, for |a1| = 1", func(k *kernel) {
		z := k.cload(1, 0)
		sign := k.word(1 << 63)
		// tan(θ/2) = y/(r + x), taken three times in the right half plane.
		x, y := k.apply(opAnd, z.re, k.word(1<<63-1)), z.im
		for range 3 {
			x = k.add(x, k.sqrt(k.fma(x, x, k.mul(y, y))))
		}
		t := k.div(y, x)
		theta := k.mul(t, k.polynomial(k.mul(t, t), series(11, func(i int) float64 { return 8 * alternating(i) / float64(2*i+1) })))
		pi := k.apply(opOr, k.number(math.Pi), k.apply(opAnd, y, sign))
		k.store(0, 0, k.choose(k.less(z.re, value{}), k.sub(pi, theta), theta))
	})
}
