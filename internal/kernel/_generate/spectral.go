package main

import "math"

// What a coupling flow does with eigenvalues. Those come as half phases exp(iθ/2), of which a kernel takes two, a stride apart.

// apart is exp(i(θ_j - θ_i)/2) for i < j, whose imaginary part is positive.
func (k *kernel) apart(arg int) cvalue {
	const tiny = 1e-18 // stands in for a gap that has rounded to zero
	z := k.cmul(k.cloadAt(place{arg, 1, 0}), k.cload(arg, 0).conj())
	return cvalue{z.re, k.apply(opMax, k.number(tiny), z.im)}
}

func (k *kernel) addAt(p place, v value) { k.storeAt(p, k.add(k.loadAt(p), v)) }

func describeSpectral(l *library) {
	l.add("addLog", "a0 += log a1", func(k *kernel) { k.addAt(place{}, k.log(k.load(1, 0))) })
	l.add("addScaled", "a0 += a1·a2 for a real a1", func(k *kernel) {
		k.repeat(inner, []int{0, 2}, k.loadAll(1, 0, 1), func(factor []value) { k.store(0, 0, k.fma(factor[0], k.load(2, 0), k.load(0, 0))) })
	})
	l.add("imaginary", "a0 = Im a1", func(k *kernel) { k.store(0, 0, k.load(1, 1)) })
	l.add("halfPhase", "a0 = exp(i a1/2)", func(k *kernel) {
		const rounder = 0x1.8p52 // adding and subtracting it rounds to a whole number
		theta := k.load(1, 0)
		turns := k.plus(-rounder, k.fma(theta, k.number(1/(4*math.Pi)), k.number(rounder)))
		eighth := k.times(0.125, k.fma(turns, k.number(-4*math.Pi), theta))
		cos, sinc := k.cosSinc(k.mul(eighth, eighth))
		k.cstore(0, k.csquare(k.csquare(cvalue{cos, k.mul(eighth, sinc)})))
	})
	l.add("haarRatio", "a0 += log sin²((θ_j - θ_i)/2) at a2, minus that at a1", func(k *kernel) {
		k.addAt(place{}, k.times(2, k.log(k.div(k.apart(2).im, k.apart(1).im))))
	})
	l.add("haarForce", "a0 += K0 times the gradient of log sin²((θ_j - θ_i)/2) at a1", func(k *kernel) {
		z := k.apart(1)
		cot := k.mul(k.param(0), k.div(z.re, z.im))
		k.addAt(place{}, cot.negated())
		k.addAt(place{0, 1, 0}, cot)
	})
	l.add("rephase", "a0 = a1, with each row times its phase (a3/a2)²", func(k *kernel) {
		k.repeat(outer, []int{0, 1, 2, 3}, nil, func([]value) {
			z := k.csquare(k.cmul(k.cload(3, 0), k.cload(2, 0).conj()))
			// Half phases are a few roundings off the circle, and those would add up in a link.
			z = k.cscale(k.fma(k.abs2(z), k.number(-0.5), k.number(1.5)), z)
			k.repeat(inner, []int{0, 1}, reals(z), func(z []value) { k.cstore(0, k.cmul(complexes(z)[0], k.cload(1, 0))) })
		})
	})
	// The entry j, i of a matrix lies a stride from the entry i, j.
	l.add("transport", "a0 = K0 times the force a0 at the phases a2, moved to a3; a1 = what the rest of the loop feels", func(k *kernel) {
		a, b := k.apart(2), k.apart(3)
		old := k.cscale(k.number(0.5), k.csub(k.cload(0, 0), k.cloadAt(place{0, 1, 0}).conj()))
		turned := k.cmul(old, a)
		now := k.cscale(k.div(k.mul(k.param(0), a.im), b.im), k.cmul(turned, b.conj()))
		for arg, z := range []cvalue{now, k.csub(k.cmul(now, k.csquare(b)), k.cmul(turned, a))} {
			k.cstoreAt(place{arg: arg}, z)
			k.cstoreAt(place{arg, 1, 0}, z.conj().negated())
		}
	})
	l.add("transportDiagonal", "a0 = i K0 a2, and a1 = that minus the imaginary part of the old a0", func(k *kernel) {
		now := k.mul(k.param(0), k.load(2, 0))
		k.cstoreAt(place{arg: 1}, cvalue{im: k.sub(now, k.load(0, 1))})
		k.cstore(0, cvalue{im: now})
	})
}
