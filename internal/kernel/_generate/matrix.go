package main

import "latflow/internal/lie"

// A cvalue is a complex value.
type cvalue struct{ re, im value }

func (z cvalue) conj() cvalue    { return cvalue{z.re, z.im.negated()} }
func (z cvalue) negated() cvalue { return cvalue{z.re.negated(), z.im.negated()} }

func (z cvalue) conjIf(yes bool) cvalue {
	if yes {
		return z.conj()
	}
	return z
}

// cfma is a·b + c.
func (k *kernel) cfma(a, b, c cvalue) cvalue {
	re, im := k.fma(a.re, b.re, c.re), k.fma(a.re, b.im, c.im)
	return cvalue{k.fma(a.im.negated(), b.im, re), k.fma(a.im, b.re, im)}
}

func (k *kernel) cadd(a, b cvalue) cvalue { return cvalue{k.add(a.re, b.re), k.add(a.im, b.im)} }
func (k *kernel) cmul(a, b cvalue) cvalue { return k.cfma(a, b, cvalue{}) }

func (k *kernel) cscale(x value, z cvalue) cvalue { return cvalue{k.mul(x, z.re), k.mul(x, z.im)} }

func (k *kernel) cloadAt(p place) cvalue {
	return cvalue{k.loadAt(p), k.loadAt(place{p.arg, p.hops, p.comp + 1})}
}

func (k *kernel) cstoreAt(p place, z cvalue) {
	k.storeAt(p, z.re)
	k.storeAt(place{p.arg, p.hops, p.comp + 1}, z.im)
}

func (k *kernel) cload(arg, entry int) cvalue { return k.cloadAt(place{arg, 0, 2 * entry}) }
func (k *kernel) cstore(entry int, z cvalue)  { k.cstoreAt(place{0, 0, 2 * entry}, z) }

// A shape is a group whose matrices have kernels of their own. U(3) shares those of SU(3) that do not involve the algebra.
type shape struct {
	name string
	lie.Group
}

var (
	shapeU1  = shape{"1", lie.Group{N: 1}}
	shapeSU2 = shape{"2", lie.Group{N: 2, Special: true}}
	shape3   = shape{"3", lie.Group{N: 3, Special: true}}
	shapes   = []shape{shapeU1, shapeSU2, shape3}
)

// A matrix gives its entries on demand, so that unused ones cost nothing.
type matrix func(i, j int) cvalue

func (m matrix) adjointIf(yes bool) matrix {
	if !yes {
		return m
	}
	return func(i, j int) cvalue { return m(j, i).conj() }
}

// complete supplies the row that the shape does not store.
func (s shape) complete(m matrix) matrix {
	return func(i, j int) cvalue {
		switch {
		case i < s.Rows():
			return m(i, j)
		case j == 0:
			return m(0, 1).conj().negated()
		}
		return m(0, 0).conj()
	}
}

func (k *kernel) matrix(s shape, arg int) matrix {
	return s.complete(func(i, j int) cvalue { return k.cload(arg, i*s.N+j) })
}

// remember evaluates each entry of m at most once.
func remember(m matrix) matrix {
	known := map[[2]int]cvalue{}
	return func(i, j int) cvalue {
		z, ok := known[[2]int{i, j}]
		if !ok {
			z = m(i, j)
			known[[2]int{i, j}] = z
		}
		return z
	}
}

func (k *kernel) product(s shape, a, b matrix) matrix {
	return s.complete(remember(func(i, j int) cvalue {
		var z cvalue
		for l := range s.N {
			z = k.cfma(a(i, l), b(l, j), z)
		}
		return z
	}))
}

// multiplyRows sets the result to a·b, or adds that to it. The entries of a
// row advance together, as independent chains of FMAs.
func (k *kernel) multiplyRows(s shape, a, b matrix, add bool) {
	for i := range s.Rows() {
		row := make([]cvalue, s.N)
		for j := range row {
			row[j] = k.cstart(add, i*s.N+j)
		}
		for l := range s.N {
			for j := range row {
				row[j] = k.cfma(a(i, l), b(l, j), row[j])
			}
		}
		for j, z := range row {
			k.cstore(i*s.N+j, z)
		}
	}
}

// multiplyInPlace sets the result to a·b, where b may be the result itself.
func (k *kernel) multiplyInPlace(s shape, a, b matrix) {
	if s.Rows() < s.N {
		c := k.product(s, a, b)
		first, second := c(0, 0), c(0, 1)
		k.cstore(0, first)
		k.cstore(1, second)
		return
	}
	for j := range s.N {
		column := make([]cvalue, s.N)
		for l := range s.N {
			for i := range column {
				column[i] = k.cfma(a(i, l), b(l, j), column[i])
			}
		}
		for i, z := range column {
			k.cstore(i*s.N+j, z)
		}
	}
}

// algebra is h Σ p_a T^a, with the coordinates p in argument 1.
func (k *kernel) algebra(s shape, h value) matrix {
	const arg = 1
	offDiagonal := s.N * (s.N - 1)
	half := k.times(0.5, h)
	upper := remember(func(i, j int) cvalue {
		if i < j {
			return k.cscale(half, k.cload(arg, s.Pair(i, j)/2))
		}
		var im value
		for c := range s.Generators() - offDiagonal {
			im = k.fma(k.number(s.Cartan(c, j)), k.load(arg, offDiagonal+c), im)
		}
		return cvalue{im: k.mul(h, im)}
	})
	return s.complete(func(i, j int) cvalue {
		if i > j {
			return upper(j, i).conj().negated()
		}
		return upper(i, j)
	})
}

// coordinates calls put with f Re tr(T^a M) for each generator, as a product of two values.
func (k *kernel) coordinates(s shape, m matrix, f value, put func(a int, factor, x value)) {
	half := k.times(0.5, f)
	for j := range s.N {
		for i := range j {
			upper, lower := m(i, j), m(j, i)
			put(s.Pair(i, j), half, k.sub(lower.re, upper.re))
			put(s.Pair(i, j)+1, half.negated(), k.add(lower.im, upper.im))
		}
	}
	offDiagonal := s.N * (s.N - 1)
	for c := range s.Generators() - offDiagonal {
		var x value
		for j := range s.N {
			x = k.fma(k.number(-s.Cartan(c, j)), m(j, j).im, x)
		}
		put(offDiagonal+c, f, x)
	}
}
