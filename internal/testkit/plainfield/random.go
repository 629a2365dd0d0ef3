package plainfield

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"latflow/internal/fileformat"
	"latflow/internal/testkit/plain"
)

// Random returns Gaussian scalars, or links that are products of random
// rotations in every plane of colour.
func Random(s fileformat.Shape, seed uint64) *Field {
	rng := rand.New(rand.NewPCG(seed, 0))
	if s.N == 0 {
		f := New(s)
		for i := range f.Reals {
			f.Reals[i] = rng.NormFloat64()
		}
		return f
	}
	phase := func() float64 { return 2 * math.Pi * rng.Float64() }
	return rotated(s, phase, func() (a, b complex128) {
		r := rng.Float64()
		return cmplx.Rect(math.Sqrt(r), phase()), cmplx.Rect(math.Sqrt(1-r), phase())
	})
}

// Near returns links that are products of random rotations by angles of about the given width.
func Near(s fileformat.Shape, width float64, seed uint64) *Field {
	rng := rand.New(rand.NewPCG(seed, 1))
	angle := func() float64 { return width * rng.NormFloat64() }
	return rotated(s, angle, func() (a, b complex128) {
		sin, cos := math.Sincos(angle())
		return cmplx.Rect(cos, angle()), cmplx.Rect(sin, 2*math.Pi*rng.Float64())
	})
}

// rotated returns links that are products of one rotation [[a, b], [-b*, a*]] in each plane
// of colour, and for U(N) of a phase.
func rotated(s fileformat.Shape, phase func() float64, rotation func() (a, b complex128)) *Field {
	f := New(s)
	for link := range slices.Chunk(f.Reals, 2*s.N*s.N) {
		u := plain.Identity(s.N)
		if !s.Special {
			u[0][0] = cmplx.Rect(1, phase())
		}
		for i := range u {
			for j := range i {
				a, b := rotation()
				for k := range u {
					p, q := u[i][k], u[j][k]
					u[i][k], u[j][k] = a*p+b*q, cmplx.Conj(a)*q-cmplx.Conj(b)*p
				}
			}
		}
		store(link, u)
	}
	return f
}

// InRandomGauge replaces U_μ(x) by g(x) U_μ(x) g(x+μ)†.
func (f *Field) InRandomGauge(seed uint64) *Field {
	g := Random(f.Shape, seed)
	for site := range f.Volume() {
		at := f.coordinates(site)
		for mu := range f.Size {
			store(f.Link(at, mu), g.matrix(at, 0).Mul(f.matrix(at, mu)).Mul(g.matrix(at, 0, mu).Dagger()))
		}
	}
	return f
}
