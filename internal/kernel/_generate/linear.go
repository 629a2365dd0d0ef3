package main

import "fmt"

// widths are the tile sizes, in reals, that have elementwise kernels. Other
// sizes are sums of these.
var widths = []int{1, 2, 4, 8, 18}

const maxTerms = 4

var both = []bool{false, true}

// Names end in letters for their variant: N plain or A adjoint for each
// factor, then Set or Add.
func adjointTag(adjoint bool) string { return either(adjoint, "A", "N") }
func addTag(add bool) string         { return either(add, "Add", "Set") }

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// start is the old value of a component of the result if the kernel adds to it, and else 0.
func (k *kernel) start(add bool, comp int) value {
	if add {
		return k.load(0, comp)
	}
	return value{}
}

func (k *kernel) cstart(add bool, entry int) cvalue {
	return cvalue{k.start(add, 2*entry), k.start(add, 2*entry+1)}
}

func describeElementwise(l *library) {
	for _, w := range widths {
		l.add(fmt.Sprint("copy", w), "a0 = a1", func(k *kernel) {
			for c := range w {
				k.store(0, c, k.load(1, c))
			}
		})
		l.add(fmt.Sprint("permute", w), "a0 = a1 with its lanes in the order a2", func(k *kernel) {
			for c := range w {
				k.store(0, c, k.apply(opPermute, k.load(2, 0), k.load(1, c)))
			}
		})
		l.add(fmt.Sprint("choose", w), "a0 = a1 where a3 > 0, else a2", func(k *kernel) {
			mask := k.less(value{}, k.load(3, 0))
			for c := range w {
				k.store(0, c, k.choose(mask, k.load(1, c), k.load(2, c)))
			}
		})
		for _, add := range both {
			l.add(fmt.Sprint("dot", w, addTag(add)), "a0 = K0 Σ a1·a2", func(k *kernel) {
				k.hoist = true
				var sums [4]value
				for c := range w {
					sums[c%4] = k.fma(k.load(1, c), k.load(2, c), sums[c%4])
				}
				sum := k.add(k.add(sums[0], sums[1]), k.add(sums[2], sums[3]))
				k.store(0, 0, k.fma(k.param(0), sum, k.start(add, 0)))
			})
			for terms := 1; terms <= maxTerms; terms++ {
				l.add(fmt.Sprintf("combine%dx%d%s", w, terms, addTag(add)), "a0 = K0 a1 + K1 a2 + ...", func(k *kernel) {
					k.hoist = true
					for c := range w {
						sum := k.start(add, c)
						for t := range terms {
							sum = k.fma(k.param(t), k.load(1+t, c), sum)
						}
						k.store(0, c, sum)
					}
				})
			}
		}
	}
	l.add("peak", "nothing but FMAs, in independent chains, to time the processor", func(k *kernel) {
		k.hoist = true
		chains := k.loadAll(1, 0, 12)
		for range 64 {
			for i, x := range chains {
				chains[i] = k.fma(k.param(0), k.param(1), x)
			}
		}
		k.storeAll(0, chains...)
	})
	l.add("fill", "a0 = K0", func(k *kernel) { k.store(0, 0, k.param(0)) })
	l.add("accumulate", "adds a1 to the three fixed-point limbs a0", func(k *kernel) {
		// Adding and subtracting 1.5·2^52 quanta rounds to a whole number of quanta.
		x := k.load(1, 0)
		for limb := range 3 {
			magic := k.param(limb)
			part := k.sub(k.add(x, magic), magic)
			x = k.sub(x, part)
			k.store(0, limb, k.add(k.load(0, limb), part))
		}
		k.hoist = true
	})
}

func describeScalars(l *library) {
	for _, add := range both {
		for terms := 1; terms <= maxTerms; terms++ {
			l.add(fmt.Sprint("mix", terms, addTag(add)), "a0 = K0 Re a1 + i K1 Im a1 + ..., and Set adds K8", func(k *kernel) {
				k.hoist = true
				sum := cvalue{re: k.param(2 * maxTerms)}
				if add {
					sum = k.cload(0, 0)
				}
				for t := range terms {
					z := k.cload(1+t, 0)
					sum = cvalue{k.fma(k.param(2*t), z.re, sum.re), k.fma(k.param(2*t+1), z.im, sum.im)}
				}
				k.cstore(0, sum)
			})
			for _, conjA := range both {
				for _, conjB := range both {
					name := fmt.Sprint("entry", terms, adjointTag(conjA), adjointTag(conjB), addTag(add))
					l.add(name, "a0 = Σ a1·a2 over strided complex numbers: an entry of a product of any size", func(k *kernel) {
						sums := [2]cvalue{k.cstart(add, 0)}
						for t := range terms {
							a, b := k.cloadAt(place{1, t, 0}), k.cloadAt(place{2, t, 0})
							sums[t%2] = k.cfma(a.conjIf(conjA), b.conjIf(conjB), sums[t%2])
						}
						k.cstore(0, k.cadd(sums[0], sums[1]))
					})
				}
			}
		}
	}
}

func describeMatrices(l *library) {
	for _, s := range shapes {
		for _, add := range both {
			for _, adjA := range both {
				for _, adjB := range both {
					tag := s.name + adjointTag(adjA) + adjointTag(adjB) + addTag(add)
					mul := func(k *kernel) {
						k.multiplyRows(s, k.matrix(s, 1).adjointIf(adjA), k.matrix(s, 2).adjointIf(adjB), add)
					}
					l.add("mul"+tag, "a0 = a1·a2", mul)
					if s == shape3 {
						l.add("mulFetch"+tag, "a0 = a1·a2, while the start of a4 comes into the cache", func(k *kernel) {
							k.prefetch = []span{{4, 0, fetchReals}}
							mul(k)
						})
					}
					l.add("scale"+tag, "a0 = a1·a2 for a complex number a1", func(k *kernel) {
						z := k.cload(1, 0).conjIf(adjA)
						if s == shapeSU2 {
							z.im = value{} // SU(2) traces are real
						}
						m := k.matrix(s, 2).adjointIf(adjB)
						for e := range s.Reals() / 2 {
							k.cstore(e, k.cfma(z, m(e/s.N, e%s.N), k.cstart(add, e)))
						}
					})
				}
			}
			l.add("adjoint"+s.name+addTag(add), "a0 = K0 a1†", func(k *kernel) {
				m := k.matrix(s, 1).adjointIf(true)
				for e := range s.Reals() / 2 {
					k.cstore(e, k.cfma(cvalue{re: k.param(0)}, m(e/s.N, e%s.N), k.cstart(add, e)))
				}
			})
			for _, adj := range both {
				l.add("trace"+s.name+adjointTag(adj)+addTag(add), "a0 = tr a1·a2", func(k *kernel) {
					z, old := k.trace(s, k.matrix(s, 1), k.matrix(s, 2).adjointIf(adj)), k.cstart(add, 0)
					k.cstore(0, k.cadd(old, z))
				})
				l.add("retrace"+s.name+adjointTag(adj)+addTag(add), "a0 = K0 Re tr a1·a2", func(k *kernel) {
					z := k.trace(s, k.matrix(s, 1), k.matrix(s, 2).adjointIf(adj))
					k.store(0, 0, k.fma(k.param(0), z.re, k.start(add, 0)))
				})
			}
			l.add("project"+s.name+addTag(add), "a0_a = K0 Re tr(T^a a1·a2†), and Add adds K1 a0_a", func(k *kernel) {
				if s == shape3 {
					k.prefetch = []span{{0, runSites, s.Generators()}}
				}
				m := k.product(s, k.matrix(s, 1), k.matrix(s, 2).adjointIf(true))
				k.coordinates(s, m, k.param(0), func(a int, factor, x value) {
					k.store(0, a, k.fma(factor, x, k.mul(k.param(1), k.start(add, a))))
				})
			})
		}
		l.add("tangent"+s.name, "a0 = (Σ a1_a T^a)·a2", func(k *kernel) {
			k.multiplyInPlace(s, k.algebra(s, k.number(1)), k.matrix(s, 2))
		})
	}
}

// trace is tr a·b.
func (k *kernel) trace(s shape, a, b matrix) cvalue {
	var sums [3]cvalue
	for i := range s.Rows() {
		for j := range s.N {
			sums[j] = k.cfma(a(i, j), b(j, i), sums[j])
		}
	}
	z := cvalue{k.add(k.add(sums[0].re, sums[1].re), sums[2].re), k.add(k.add(sums[0].im, sums[1].im), sums[2].im)}
	if s == shapeSU2 {
		return cvalue{re: k.add(z.re, z.re)}
	}
	return z
}
