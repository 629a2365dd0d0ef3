package plainfield

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"latflow/io/internal/payload"
)

// Near returns links that are products of random rotations by angles of about the given width.
func Near(s payload.Shape, width float64, seed uint64) *Field {
	f, rng, n := New(s), rand.New(rand.NewPCG(seed, 1)), s.N
	for link := f.Reals; len(link) > 0; link = link[2*n*n:] {
		u := unit(n)
		if !s.Special {
			u[0] = cmplx.Rect(1, width*rng.NormFloat64())
		}
		for i := range n {
			for j := range i {
				sin, cos := math.Sincos(width * rng.NormFloat64())
				a, b, r := cmplx.Rect(cos, width*rng.NormFloat64()), cmplx.Rect(sin, 2*math.Pi*rng.Float64()), unit(n)
				r[i*n+i], r[i*n+j], r[j*n+i], r[j*n+j] = a, b, -cmplx.Conj(b), cmplx.Conj(a)
				u = product(r, u, n, false)
			}
		}
		store(link, u)
	}
	return f
}

// InRandomGauge replaces U_μ(x) by g(x) U_μ(x) g(x+μ)†.
func (f *Field) InRandomGauge(seed uint64) *Field {
	g, n := Random(f.Shape, seed), f.N
	for site := range f.Volume() {
		at := payload.Coordinates(site, f.Size)
		for mu := range f.Size {
			u := product(load(g.Link(at, 0)), load(f.Link(at, mu)), n, false)
			store(f.Link(at, mu), product(u, load(g.Link(at, 0, mu)), n, true))
		}
	}
	return f
}

func unit(n int) []complex128 {
	u := make([]complex128, n*n)
	for i := range n {
		u[i*n+i] = 1
	}
	return u
}

// product is A B, or A B†.
func product(a, b []complex128, n int, dagger bool) []complex128 {
	c := make([]complex128, n*n)
	for ij := range c {
		for k := range n {
			z := b[k*n+ij%n]
			if dagger {
				z = cmplx.Conj(b[ij%n*n+k])
			}
			c[ij] += a[ij/n*n+k] * z
		}
	}
	return c
}

func load(reals []float64) []complex128 {
	u := make([]complex128, len(reals)/2)
	for i := range u {
		u[i] = complex(reals[2*i], reals[2*i+1])
	}
	return u
}

func store(reals []float64, u []complex128) {
	for i, z := range u {
		reals[2*i], reals[2*i+1] = real(z), imag(z)
	}
}
