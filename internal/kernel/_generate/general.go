package main

import "fmt"

// The kernels of this file loop over rows and columns, and so take matrices of any size.

// mostColumns is the widest part of a row whose sums fit in the 16 registers of AVX2, beside the factors.
const mostColumns = 6

func describeGeneral(l *library) {
	for _, add := range both {
		for _, conj := range both {
			for _, adjoint := range both {
				tag := adjointTag(conj) + adjointTag(adjoint) + addTag(add)
				for columns := 2; columns <= mostColumns; columns++ {
					l.add(fmt.Sprint("mulColumns", columns, tag), "some columns of a0 = a1·a2, row by row", func(k *kernel) {
						k.multiplyColumns(columns, conj, adjoint, add)
					})
				}
				l.add("scaleEntries"+tag, "a0 = a1·a2 for a complex number a1", func(k *kernel) {
					k.everyEntry([]int{0, 2}, reals(k.cload(1, 0)), func(z []value) {
						k.cstore(0, k.cfma(complexes(z)[0].conjIf(conj), k.cload(2, 0).conjIf(adjoint), k.cstart(add, 0)))
					})
				})
			}
			l.add("traceEntries"+adjointTag(conj)+addTag(add), "a0 = Σ a1·a2", func(k *kernel) {
				sums := k.loop(outer, []int{1, 2}, make([]value, 4), func(sums []value) []value { return k.sumProducts(1, 2, conj, sums) })
				k.cstore(0, k.cadd(k.cstart(add, 0), k.total(sums)))
			})
		}
		l.add("adjointEntries"+addTag(add), "a0 = K0 a1*", func(k *kernel) {
			k.hoist = true
			k.everyEntry([]int{0, 1}, nil, func([]value) {
				k.cstore(0, k.cfma(cvalue{re: k.param(0)}, k.cload(1, 0).conj(), k.cstart(add, 0)))
			})
		})
	}
	describeRows(l)
}

// multiplyColumns keeps a part of a row of the result in registers, while the inner loop goes along
// that row of a1 and down a2. The entries of a row of the adjoint of a2 lie a stride apart.
// Each turn also brings a complex number of a4 into the cache.
func (k *kernel) multiplyColumns(columns int, conjA, adjointB, add bool) {
	k.prefetch = []span{{4, 0, 2}}
	k.repeat(outer, []int{0, 1, 4}, nil, func([]value) {
		row := make([]cvalue, columns)
		for j := range row {
			row[j] = k.cstart(add, j)
		}
		k.storeAll(0, k.loop(inner, []int{1, 2, 4}, reals(row...), func(sums []value) []value {
			row, a := complexes(sums), k.cload(1, 0).conjIf(conjA)
			for j := range row {
				b := place{2, 0, 2 * j}
				if adjointB {
					b = place{2, j, 0}
				}
				row[j] = k.cfma(a, k.cloadAt(b).conjIf(adjointB), row[j])
			}
			return reals(row...)
		})...)
	})
}

func (k *kernel) everyEntry(moving []int, kept []value, body func(kept []value)) {
	k.loop(outer, moving, kept, func(kept []value) []value { return k.repeat(inner, moving, kept, body) })
}

// sumProducts adds the products of the entries along a row of two arguments to four sums, which total takes.
func (k *kernel) sumProducts(first, second int, conjSecond bool, sums []value) []value {
	return k.loop(inner, []int{first, second}, sums, func(s []value) []value {
		a, b := k.cload(first, 0), k.cload(second, 0).conjIf(conjSecond)
		return []value{k.fma(a.re, b.re, s[0]), k.fma(a.im, b.im, s[1]), k.fma(a.re, b.im, s[2]), k.fma(a.im, b.re, s[3])}
	})
}

func (k *kernel) total(sums []value) cvalue {
	return cvalue{k.sub(sums[0], sums[1]), k.add(sums[2], sums[3])}
}

// describeRows has the steps of Gram-Schmidt, and of the determinant. The inner loop goes along a row.
func describeRows(l *library) {
	l.add("orthogonalize", "takes from the row a0 its part along each of the orthonormal rows a1", func(k *kernel) {
		k.repeat(outer, []int{1}, nil, func([]value) {
			overlap := k.total(k.sumProducts(0, 1, true, make([]value, 4)))
			k.repeat(inner, []int{0, 1}, reals(overlap), func(z []value) {
				k.cstore(0, k.cfma(complexes(z)[0].negated(), k.cload(1, 0), k.cload(0, 0)))
			})
		})
	})
	l.add("normalize", "scales the row a0 to length 1", func(k *kernel) {
		sums := k.loop(inner, []int{0}, make([]value, 2), func(s []value) []value {
			z := k.cload(0, 0)
			return []value{k.fma(z.re, z.re, s[0]), k.fma(z.im, z.im, s[1])}
		})
		k.repeat(inner, []int{0}, []value{k.div(k.number(1), k.sqrt(k.add(sums[0], sums[1])))}, func(inverse []value) {
			k.cstore(0, k.cscale(inverse[0], k.cload(0, 0)))
		})
	})
	l.add("eliminate", "turns the row a0 with each of the rows a1, in SU(2), so that only a0 has a first entry (Givens)", func(k *kernel) {
		k.repeat(outer, []int{1}, nil, func([]value) {
			w := reals(k.cload(0, 0), k.cload(1, 0))
			inverse := k.div(k.number(1), k.sqrt(k.modulus2(w)))
			z := complexes(w)
			k.repeat(inner, []int{0, 1}, reals(k.cscale(inverse, z[0]), k.cscale(inverse, z[1])), func(v []value) {
				g := complexes(v)
				k.rotate(quaternion{g[0].conj(), g[1].conj()}, place{arg: 0}, place{arg: 1})
			})
		})
	})
}
