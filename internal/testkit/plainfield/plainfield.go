// Package plainfield is a slow and obvious field in memory, for the tests of
// the file formats. It shares no arithmetic with them.
package plainfield

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/internal/fileformat"
	"latflow/internal/testkit/plain"
)

// Field is a whole configuration in the common order.
type Field struct {
	fileformat.Shape
	Reals []float64
}

// New returns a field of zeros.
func New(s fileformat.Shape) *Field {
	return &Field{s, make([]float64, s.Volume()*int64(s.SiteReals()))}
}

// Link returns the reals of U_mu at a site, taken periodically after a step
// along each of the given axes (backwards along axis a for -1-a).
func (f *Field) Link(at []int, mu int, steps ...int) []float64 {
	at = slices.Clone(at)
	for _, a := range steps {
		if a >= 0 {
			at[a] = (at[a] + 1) % f.Size[a]
		} else {
			at[-1-a] = (at[-1-a] + f.Size[-1-a] - 1) % f.Size[-1-a]
		}
	}
	n := 2 * f.N * f.N
	return f.from(at)[mu*n:][:n]
}

func (f *Field) from(at []int) []float64 {
	site := 0
	for i := len(at) - 1; i >= 0; i-- {
		site = site*f.Size[i] + at[i]
	}
	return f.Reals[site*f.SiteReals():]
}

// matrix is a copy of Link.
func (f *Field) matrix(at []int, mu int, steps ...int) plain.Matrix {
	u := f.Link(at, mu, steps...)
	return plain.NewMatrix(f.N, func(i, j int) complex128 { return complex(u[2*(i*f.N+j)], u[2*(i*f.N+j)+1]) })
}

func store(link []float64, u plain.Matrix) {
	for i, z := range slices.Concat(u...) {
		link[2*i], link[2*i+1] = real(z), imag(z)
	}
}

// coordinates returns the site at a position in the common order.
func (f *Field) coordinates(site int64) (at []int) {
	for _, l := range f.Size {
		at, site = append(at, int(site%int64(l))), site/int64(l)
	}
	return at
}

// Measure returns the plaquette and the link trace, both 1 for unit links.
func (f *Field) Measure() (plaquette, linkTrace float64) {
	n, d := f.N, len(f.Size)
	if n == 0 || d < 2 {
		return 0, 0
	}
	sums := make([]float64, f.Volume())
	for site := range f.Volume() {
		at := f.coordinates(site)
		for mu := range d {
			linkTrace += real(f.matrix(at, mu).Trace())
			for nu := range mu {
				there, back := f.matrix(at, mu).Mul(f.matrix(at, nu, mu)), f.matrix(at, nu).Mul(f.matrix(at, mu, nu))
				sums[site] += real(there.Mul(back.Dagger()).Trace())
			}
		}
	}
	links := float64(f.Volume()) * float64(d*n)
	return 2 * floats.SumCompensated(sums) / (links * float64(d-1)), linkTrace / links
}

// Distance is the largest difference between the reals of two fields.
func (f *Field) Distance(g *Field) (d float64) {
	for i, x := range f.Reals {
		d = max(d, math.Abs(x-g.Reals[i]))
	}
	return d
}
