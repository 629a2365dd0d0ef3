package main

import (
	"fmt"
	"slices"

	"latflow/internal/lie"
)

// widths are the tile sizes, in reals, that have elementwise kernels. Other
// sizes are sums of these, and of a loop over loopWidth reals.
var widths = []int{1, 2, 4, 8, 18}

const loopWidth = 8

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

// describeWidth has the elementwise kernels of w reals. If they are looped, the inner loop takes w reals at a time.
func describeWidth(l *library, w int, looped bool) {
	name := fmt.Sprint(w, either(looped, "s", ""))
	over := func(k *kernel, moving []int, carried []value, body func([]value) []value) []value {
		if looped {
			return k.loop(inner, moving, carried, body)
		}
		return body(carried)
	}
	// each stores the reals of the result, which may depend on a value that is the same for all.
	each := func(k *kernel, moving []int, common []value, result func(c int, common []value) value) {
		over(k, moving, common, func(common []value) []value {
			for c := range w {
				k.store(0, c, result(c, common))
			}
			return common
		})
	}
	l.add("copy"+name, "a0 = a1", func(k *kernel) {
		each(k, []int{0, 1}, nil, func(c int, _ []value) value { return k.load(1, c) })
	})
	l.add("permute"+name, "a0 = a1 with its lanes in the order a2", func(k *kernel) {
		each(k, []int{0, 1}, k.loadAll(2, 0, 1), func(c int, order []value) value { return k.apply(opPermute, order[0], k.load(1, c)) })
	})
	l.add("choose"+name, "a0 = a1 where a3 > 0, else a2", func(k *kernel) {
		each(k, []int{0, 1, 2}, []value{k.less(value{}, k.load(3, 0))}, func(c int, mask []value) value {
			return k.choose(mask[0], k.load(1, c), k.load(2, c))
		})
	})
	for _, add := range both {
		l.add("dot"+name+addTag(add), "a0 = K0 Σ a1·a2", func(k *kernel) {
			k.hoist = true
			sums := over(k, []int{1, 2}, make([]value, chains), func(sums []value) []value {
				return k.addProducts(sums, k.loadAll(1, 0, w), k.loadAll(2, 0, w))
			})
			k.store(0, 0, k.fma(k.param(0), k.join(sums), k.start(add, 0)))
		})
		for terms := 1; terms <= maxTerms; terms++ {
			l.add(fmt.Sprintf("combine%sx%d%s", name, terms, addTag(add)), "a0 = K0 a1 + K1 a2 + ...", func(k *kernel) {
				k.hoist = true
				each(k, []int{0, 1, 2, 3, 4}[:1+terms], nil, func(c int, _ []value) value {
					sum := k.start(add, c)
					for t := range terms {
						sum = k.fma(k.param(t), k.load(1+t, c), sum)
					}
					return sum
				})
			})
		}
	}
}

func describeElementwise(l *library) {
	for _, w := range widths {
		describeWidth(l, w, false)
	}
	describeWidth(l, loopWidth, true)
	l.add("peak", "nothing but FMAs, in independent chains, to time the processor", func(k *kernel) {
		k.hoist = true
		sums := k.loadAll(1, 0, 12)
		for range 64 {
			for i, x := range sums {
				sums[i] = k.fma(k.param(0), k.param(1), x)
			}
		}
		k.storeAll(0, sums...)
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
		}
	}
}

func describeMatrices(l *library) {
	for _, s := range shapes {
		for _, add := range both {
			for _, adjA := range both {
				for _, adjB := range both {
					tag := s.name + adjointTag(adjA) + adjointTag(adjB) + addTag(add)
					l.add("mul"+tag, "a0 = a1·a2", func(k *kernel) {
						k.multiplyRows(s, k.matrix(s, 1).adjointIf(adjA), k.matrix(s, 2).adjointIf(adjB), add)
					})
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
				k.project(s, k.product(s, k.matrix(s, 1), k.matrix(s, 2).adjointIf(true)), add)
			})
		}
		l.add("tangent"+s.name, "a0 = (Σ a1_a T^a)·a2", func(k *kernel) {
			k.multiplyInPlace(s, k.algebra(s, k.number(1)), k.matrix(s, 2))
		})
	}
}

// describeStaples has the products of three SU(3) links. The third row of such a matrix follows from the first two, which saves a fifth of the work.
func describeStaples(l *library, name string, prefetch []span) {
	for _, add := range both {
		for _, below := range both {
			l.add(name+adjointTag(below)+addTag(add), "a0 = a1·a2·a3†, or a1†·a2·a3", func(k *kernel) {
				k.prefetch = prefetch
				times := func(rows [2][]cvalue, m matrix) [2][]cvalue {
					product := [2][]cvalue{make([]cvalue, 3), make([]cvalue, 3)}
					for l := range 3 {
						for j := range 3 {
							for i := range product {
								product[i][j] = k.cfma(rows[i][l], m(l, j), product[i][j])
							}
						}
					}
					return product
				}
				a := k.matrix(shape3, 1).adjointIf(below)
				rows := [2][]cvalue{{a(0, 0), a(0, 1), a(0, 2)}, {a(1, 0), a(1, 1), a(1, 2)}}
				rows = times(times(rows, k.matrix(shape3, 2)), k.matrix(shape3, 3).adjointIf(!below))
				for j := range 3 {
					k.cstore(6+j, k.thirdRow(rows[0], rows[1], j, k.cstart(add, 6+j)))
				}
				for e, z := range slices.Concat(rows[:]...) {
					k.cstore(e, k.cadd(z, k.cstart(add, e)))
				}
			})
		}
	}
}

// thirdRow is z plus entry j of (u × v)*, which completes the rows u and v to SU(3).
func (k *kernel) thirdRow(u, v []cvalue, j int, z cvalue) cvalue {
	p, q := (j+1)%3, (j+2)%3
	return k.cfma(u[p].conj(), v[q].conj(), k.cfma(u[q].conj().negated(), v[p].conj(), z))
}

// describeFetching has the products that prefetch in a straight line. On a 4×4 product, loops would waste a sixth of the time.
func describeFetching(l *library) {
	for _, s := range []shape{shape3, {"4", lie.Group{N: 4}}} {
		for _, add := range both {
			for _, adjA := range both {
				for _, adjB := range both {
					name := "mulFetch" + s.name + adjointTag(adjA) + adjointTag(adjB) + addTag(add)
					l.add(name, "a0 = a1·a2, while a4 comes into the cache", func(k *kernel) {
						k.prefetch = []span{{4, 0, s.Reals()}}
						k.multiplyRows(s, k.matrix(s, 1).adjointIf(adjA), k.matrix(s, 2).adjointIf(adjB), add)
					})
				}
			}
		}
	}
}

// project stores K0 Re tr(T^a m), plus K1 times the old coordinates with add.
func (k *kernel) project(s shape, m matrix, add bool) {
	k.coordinates(s, m, k.param(0), func(a int, factor, x value) {
		k.store(0, a, k.fma(factor, x, k.mul(k.param(1), k.start(add, a))))
	})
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
