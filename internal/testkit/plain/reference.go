package plain

import (
	"math"

	"latflow/action/loop"
)

// ReferenceField returns the SU(3) field on a 4×3 torus for which the tests
// have reference values. It is U_mu(x,y) = exp(TA(M)), with
//
//	M[j][k] = sin(p (1+k)) + i cos(p (2+j)),
//	p = 1 + 0.7x + 1.9y + 2.3mu + 1.3j + 0.4k + 0.5jk + 0.3xy.
func ReferenceField() *Field {
	su3 := loop.Algebra{Dims: 2, N: 3, Special: true}
	return NewField(su3, []int{4, 3}, func(site loop.Offset, mu int) Matrix {
		x, y := float64(site[0]), float64(site[1])
		return NewMatrix(3, func(row, column int) complex128 {
			j, k := float64(row), float64(column)
			p := 1 + 0.7*x + 1.9*y + 2.3*float64(mu) + 1.3*j + 0.4*k + 0.5*j*k + 0.3*x*y
			return complex(math.Sin(p*(1+k)), math.Cos(p*(2+j)))
		}).TA(true).Exp()
	})
}

// ReferenceTerms returns W0 to W7, the terms of Lüscher's first order in two
// dimensions. With A and B two plaquettes in one plane that start along the
// same link, they are 2 Re of tr A, tr AB⁻¹, tr AB, tr A conj tr B, tr A tr B,
// tr A² and (tr A)², and |tr A|².
func ReferenceTerms(algebra loop.Algebra) []loop.Term {
	x, y := loop.Forward(0), loop.Forward(1)
	a, b := loop.NewPath(x, y, -x, -y), loop.NewPath(x, -y, -x, y)
	var terms []loop.Term
	for _, paths := range [][]loop.Path{
		{a}, {a + b.Reverse()}, {a + b}, {a, b.Reverse()}, {a, b}, {a + a}, {a, a}, {a, a.Reverse()},
	} {
		var loops []loop.Loop
		for _, path := range paths {
			loops = append(loops, loop.Loop{Path: path})
		}
		terms = append(terms, algebra.Symmetrize(loops...))
	}
	return terms
}
