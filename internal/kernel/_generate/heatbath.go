package main

// Components of the work tile of a heatbath hit. The link U has the weight
// exp(K Re tr U S†). Within one subgroup that is exp(α Re x), where the link
// changes by x ŵ† and ŵ is the unit quaternion, or phase, of U S†.
const (
	hitPending   = iota // 1 until a draw is accepted
	hitAlpha            // α
	hitDraw             // two reals: 1 - x_0 for SU(2), and x itself for U(1)
	_                   //
	hitDirection        // four reals: w, then ŵ, then the change of the link
)

// hitWork is the size of that tile.
const hitWork = hitDirection + 4

// A quaternion is the matrix [[q0, q1], [-q1*, q0*]].
type quaternion [2]cvalue

func (k *kernel) loadQuaternion(arg int) quaternion {
	return quaternion{k.cload(arg, hitDirection/2), k.cload(arg, hitDirection/2+1)}
}

func (k *kernel) storeQuaternion(q quaternion) {
	k.storeAll(hitDirection, q[0].re, q[0].im, q[1].re, q[1].im)
}

func (q quaternion) adjoint() quaternion { return quaternion{q[0].conj(), q[1].negated()} }

func (k *kernel) qmul(p, q quaternion) quaternion {
	return quaternion{
		k.cfma(p[1].negated(), q[1].conj(), k.cmul(p[0], q[0])),
		k.cfma(p[1], q[0].conj(), k.cmul(p[0], q[1])),
	}
}

// modulus2 is |w|². A w too small to normalise is replaced by a tiny multiple of 1.
func (k *kernel) modulus2(w []value) value {
	const tiny = 1e-100
	norm := k.dot(w, w)
	w[0] = k.choose(k.less(norm, k.number(tiny*tiny*1e-40)), k.number(tiny), w[0])
	return k.choose(k.less(norm, k.number(tiny*tiny*1e-40)), k.number(tiny*tiny), norm)
}

// keepIfPending stores a draw in the lanes that had none, and marks those that rejected it.
// A NaN rejects nothing, so it cannot hang the sweep.
func (k *kernel) keepIfPending(rejected value, draw ...value) {
	pending := k.load(0, hitPending)
	mask := k.less(value{}, pending)
	for i, v := range draw {
		k.store(0, hitDraw+i, k.choose(mask, v, k.load(0, hitDraw+i)))
	}
	k.store(0, hitPending, k.apply(opAnd, rejected, pending))
}

// rotate multiplies a column of two entries by g.
func (k *kernel) rotate(g quaternion, top, bottom place) {
	u0, u1 := k.cloadAt(top), k.cloadAt(bottom)
	v0, v1 := k.cfma(g[1], u1, k.cmul(g[0], u0)), k.cfma(g[1].conj().negated(), u0, k.cmul(g[0].conj(), u1))
	k.cstoreAt(top, v0)
	k.cstoreAt(bottom, v1)
}

// describeSubgroups has the kernels that take two rows, a stride apart: of three columns, and in the inner loop of any number.
func describeSubgroups(l *library) {
	for _, name := range []string{"3", "Rows"} {
		columns := func(k *kernel, moving []int, carried []cvalue, body func(j int, z []cvalue) []cvalue) []cvalue {
			if name == "Rows" {
				return complexes(k.loop(inner, moving, reals(carried...), func(v []value) []value { return reals(body(0, complexes(v))...) }))
			}
			for j := range 3 {
				carried = body(j, carried)
			}
			return carried
		}
		l.add("subgroup"+name, "a0 = w, with Re tr(g a1 a2†) = Re(g w) for g in the subgroup", func(k *kernel) {
			w := columns(k, []int{1, 2}, make([]cvalue, 4), func(j int, w []cvalue) []cvalue {
				u0, u1 := k.cloadAt(place{1, 0, 2 * j}), k.cloadAt(place{1, 1, 2 * j})
				s0, s1 := k.cloadAt(place{2, 0, 2 * j}), k.cloadAt(place{2, 1, 2 * j})
				return []cvalue{k.cfma(u0, s0.conj(), w[0]), k.cfma(u0, s1.conj(), w[1]), k.cfma(u1.conj(), s1, w[2]), k.cfma(u1.conj().negated(), s0, w[3])}
			})
			k.storeQuaternion(quaternion{k.cadd(w[0], w[2]), k.cadd(w[1], w[3])})
		})
		l.add("rotate"+name, "multiplies two rows of a0 by the change in a1", func(k *kernel) {
			g := k.loadQuaternion(1)
			columns(k, []int{0}, g[:], func(j int, g []cvalue) []cvalue {
				k.rotate(quaternion(g), place{0, 0, 2 * j}, place{0, 1, 2 * j})
				return g
			})
		})
	}
}

func describeHeatbath(l *library) {
	for _, s := range []shape{shapeU1, shapeSU2} {
		l.add("polar"+s.name, "starts the hit a0: α = K0 |w|, and w becomes ŵ", func(k *kernel) {
			w := k.loadAll(0, hitDirection, s.Reals())
			modulus := k.sqrt(k.modulus2(w))
			inverse := k.div(k.number(1), modulus)
			k.storeAll(hitPending, k.number(1), k.mul(k.param(0), modulus))
			for i, x := range w {
				k.store(0, hitDirection+i, k.mul(x, inverse))
			}
		})
		// reflect stores ŵ†² = 2 ŵ_0 ŵ† - 1, and returns |w|².
		reflect := func(k *kernel, w []value) value {
			norm := k.modulus2(w)
			factor := k.div(k.add(w[0], w[0]), norm)
			k.store(0, hitDirection, k.fma(factor, w[0], k.number(-1)))
			minus := k.times(-1, factor)
			for i, x := range w[1:] {
				k.store(0, hitDirection+1+i, k.mul(minus, x))
			}
			return norm
		}
		l.add("reflect"+s.name, "replaces w in a0 by ŵ†², which keeps the action", func(k *kernel) {
			reflect(k, k.loadAll(0, hitDirection, s.Reals()))
		})
		// With K0 w = ρx, the change takes x on its sphere to (x + ρ)/(1 + ρx). That is conformal, and -ρ undoes it.
		l.add("pull"+s.name, "replaces w in a0 by v̂†² with v = 1 + K0 w, and adds the log of that move's Jacobian to a1", func(k *kernel) {
			w, one := k.loadAll(0, hitDirection, s.Reals()), k.number(1)
			for i, x := range w {
				w[i] = k.mul(k.param(0), x)
			}
			room := k.sub(one, k.dot(w, w))
			w[0] = k.add(w[0], one)
			stretch := k.div(k.apply(opMax, room, room.negated()), reflect(k, w))
			k.storeAt(place{arg: 1}, k.fma(k.number(float64(s.Reals()-1)), k.log(stretch), k.load(1, 0)))
		})
	}
	l.add("draw2", "tries the uniform numbers a1 for x_0 with the density √(1 - x_0²) exp(α x_0)", func(k *kernel) {
		// Kennedy and Pendleton's method accepts with √(2πα) e^-α I_1(α), and a Haar draw with
		// 2 e^-α I_1(α)/α. They cross, at 46%, where α is:
		const crossover = 0.86
		u, alpha, one := k.loadAll(1, 0, 4), k.load(0, hitAlpha), k.number(1)
		log0, log1 := k.log(u[0]), k.log(u[1])
		cos := k.halfCircle(u[2]).re
		cos2 := k.mul(cos, cos)
		peaked := k.div(k.fma(cos2, log1, log0), k.times(-1, k.apply(opMax, alpha, k.number(crossover))))
		peakedRejected := k.less(k.fma(k.number(-0.5), peaked, one), k.mul(u[3], u[3]))
		flat := k.fma(k.sqrt(u[1]), k.fma(k.number(-2), cos2, one), one)
		flatRejected := k.less(k.fma(alpha, flat, log0).negated(), value{})
		small := k.less(alpha, k.number(crossover))
		k.keepIfPending(k.choose(small, flatRejected, peakedRejected), k.choose(small, flat, peaked))
	})
	l.add("finish2", "completes x by the uniform numbers a1, and replaces ŵ in a0 by x ŵ†", func(k *kernel) {
		delta, one := k.load(0, hitDraw), k.number(1)
		radius := k.sqrt(k.mul(delta, k.sub(k.number(2), delta)))
		u := k.load(1, 0)
		ring := k.mul(k.add(radius, radius), k.sqrt(k.mul(u, k.sub(one, u))))
		x := quaternion{
			{k.sub(one, delta), k.mul(radius, k.fma(k.number(2), u, k.number(-1)))},
			k.cscale(ring, k.csquare(k.halfCircle(k.load(1, 1)))),
		}
		k.storeQuaternion(k.qmul(x, k.loadQuaternion(0).adjoint()))
	})
	l.add("draw1", "tries the uniform numbers a1 for x = e^{iθ} with the density exp(α cos θ)", func(k *kernel) {
		// The envelope is the wrapped Cauchy distribution, tan(θ/2) = √b tan(φ/2) with φ uniform
		// (Best and Fisher). It accepts at least 65% at any α.
		alpha, one := k.load(0, hitAlpha), k.number(1)
		twice := k.add(alpha, alpha)
		b := k.div(one, k.add(twice, k.sqrt(k.fma(twice, twice, one))))
		z := k.halfCircle(k.load(1, 0))
		z.im = k.mul(z.im, k.sqrt(b))
		sin2 := k.mul(z.im, z.im)
		d := k.fma(z.re, z.re, sin2)
		overD, overB := k.div(one, d), k.div(one, k.add(one, b))
		gain := k.mul(twice, k.fma(sin2.negated(), overD, k.mul(b, overB)))
		threshold := k.log(k.mul(k.mul(k.load(1, 1), overB), k.add(d, d)))
		x := k.cscale(overD, k.csquare(z))
		k.keepIfPending(k.less(gain, threshold), x.re, x.im)
	})
	l.add("finish1", "replaces ŵ in a0 by x ŵ†", func(k *kernel) {
		k.cstore(hitDirection/2, k.cmul(k.cload(0, hitDraw/2), k.cload(0, hitDirection/2).conj()))
	})
}
