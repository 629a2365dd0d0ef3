package config_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

// Links to write and to compare with. Their arithmetic is not that of the file formats.

// linkAt returns the reals of U_mu at a site, taken periodically after a step
// along each of the given axes (backwards along axis a for -1-a).
func linkAt(f *plainfield.Field, at []int, mu int, steps ...int) []float64 {
	at = slices.Clone(at)
	for _, a := range steps {
		if a >= 0 {
			at[a] = (at[a] + 1) % f.Size[a]
		} else {
			at[-1-a] = (at[-1-a] + f.Size[-1-a] - 1) % f.Size[-1-a]
		}
	}
	n := 2 * f.N * f.N
	return f.From(at)[mu*n:][:n]
}

// matrixAt is a copy of linkAt.
func matrixAt(f *plainfield.Field, at []int, mu int, steps ...int) plain.Matrix {
	u := linkAt(f, at, mu, steps...)
	return plain.NewMatrix(f.N, func(i, j int) complex128 { return complex(u[2*(i*f.N+j)], u[2*(i*f.N+j)+1]) })
}

func storeLink(link []float64, u plain.Matrix) {
	for i, z := range slices.Concat(u...) {
		link[2*i], link[2*i+1] = real(z), imag(z)
	}
}

// siteAt returns the site at a position in the common order.
func siteAt(f *plainfield.Field, site int64) (at []int) {
	for _, l := range f.Size {
		at, site = append(at, int(site%int64(l))), site/int64(l)
	}
	return at
}

// measured returns the plaquette and the link trace, both 1 for unit links.
func measured(f *plainfield.Field) (plaquette, linkTrace float64) {
	n, d := f.N, len(f.Size)
	if n == 0 || d < 2 {
		return 0, 0
	}
	sums := make([]float64, f.Volume())
	for site := range f.Volume() {
		at := siteAt(f, site)
		for mu := range d {
			linkTrace += real(matrixAt(f, at, mu).Trace())
			for nu := range mu {
				there, back := matrixAt(f, at, mu).Mul(matrixAt(f, at, nu, mu)), matrixAt(f, at, nu).Mul(matrixAt(f, at, mu, nu))
				sums[site] += real(there.Mul(back.Dagger()).Trace())
			}
		}
	}
	links := float64(f.Volume()) * float64(d*n)
	return 2 * floats.SumCompensated(sums) / (links * float64(d-1)), linkTrace / links
}

// randomField returns Gaussian scalars, or links that are products of random
// rotations in every plane of colour.
func randomField(s config.Shape, seed uint64) *plainfield.Field {
	if s.N == 0 {
		return plainfield.Gaussian(s, seed)
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	phase := func() float64 { return 2 * math.Pi * rng.Float64() }
	return rotated(s, phase, func() (a, b complex128) {
		r := rng.Float64()
		return cmplx.Rect(math.Sqrt(r), phase()), cmplx.Rect(math.Sqrt(1-r), phase())
	})
}

// nearUnit returns links that are products of random rotations by angles of about the given width.
func nearUnit(s config.Shape, width float64, seed uint64) *plainfield.Field {
	rng := rand.New(rand.NewPCG(seed, 1))
	angle := func() float64 { return width * rng.NormFloat64() }
	return rotated(s, angle, func() (a, b complex128) {
		sin, cos := math.Sincos(angle())
		return cmplx.Rect(cos, angle()), cmplx.Rect(sin, 2*math.Pi*rng.Float64())
	})
}

// rotated returns links that are products of one rotation [[a, b], [-b*, a*]] in each plane
// of colour, and for U(N) of a phase.
func rotated(s config.Shape, phase func() float64, rotation func() (a, b complex128)) *plainfield.Field {
	f := plainfield.New(s)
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
		storeLink(link, u)
	}
	return f
}

// inRandomGauge replaces U_μ(x) by g(x) U_μ(x) g(x+μ)†.
func inRandomGauge(f *plainfield.Field, seed uint64) *plainfield.Field {
	g := randomField(f.Shape, seed)
	for site := range f.Volume() {
		at := siteAt(f, site)
		for mu := range f.Size {
			storeLink(linkAt(f, at, mu), matrixAt(g, at, 0).Mul(matrixAt(f, at, mu)).Mul(matrixAt(g, at, 0, mu).Dagger()))
		}
	}
	return f
}
