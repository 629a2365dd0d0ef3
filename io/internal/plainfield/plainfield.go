// Package plainfield is a slow and obvious field in memory, for the tests of
// the file formats. It shares no arithmetic with them.
package plainfield

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"latflow/io/internal/payload"
)

// Field is a whole configuration in the common order.
type Field struct {
	payload.Shape
	Reals []float64
}

// New returns a field of zeros.
func New(s payload.Shape) *Field {
	return &Field{s, make([]float64, s.Volume()*int64(s.SiteReals()))}
}

// Random returns Gaussian scalars, or links that are products of random
// rotations in every plane of colour.
func Random(s payload.Shape, seed uint64) *Field {
	f, rng, n := New(s), rand.New(rand.NewPCG(seed, 0)), s.N
	if n == 0 {
		for i := range f.Reals {
			f.Reals[i] = rng.NormFloat64()
		}
		return f
	}
	phase := func() float64 { return 2 * math.Pi * rng.Float64() }
	u := make([]complex128, n*n)
	for link := f.Reals; len(link) > 0; link = link[2*n*n:] {
		clear(u)
		for i := range n {
			u[i*n+i] = 1
		}
		if !s.Special {
			u[0] = cmplx.Rect(1, phase())
		}
		for i := range n {
			for j := range i {
				r := rng.Float64()
				a, b := cmplx.Rect(math.Sqrt(r), phase()), cmplx.Rect(math.Sqrt(1-r), phase())
				for k := range n {
					p, q := u[i*n+k], u[j*n+k]
					u[i*n+k], u[j*n+k] = a*p+b*q, cmplx.Conj(a)*q-cmplx.Conj(b)*p
				}
			}
		}
		for i, z := range u {
			link[2*i], link[2*i+1] = real(z), imag(z)
		}
	}
	return f
}

// Link returns the reals of U_mu at a site, taken periodically after a step
// along each of the given axes (backwards along axis a for -1-a).
func (f *Field) Link(at []int, mu int, steps ...int) []float64 {
	at = append([]int(nil), at...)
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

// Measure returns the plaquette and the link trace, both 1 for unit links.
func (f *Field) Measure() (plaquette, linkTrace float64) {
	n, d := f.N, len(f.Size)
	if n == 0 || d < 2 {
		return 0, 0
	}
	el := func(u []float64, i, j int) complex128 { return complex(u[2*(i*n+j)], u[2*(i*n+j)+1]) }
	var lost float64 // Kahan's compensation
	for site := range f.Volume() {
		at, sum := payload.Coordinates(site, f.Size), 0.0
		for mu := range d {
			for i := range n {
				linkTrace += real(el(f.Link(at, mu), i, i))
			}
			for nu := range mu {
				a, b, c, e := f.Link(at, mu), f.Link(at, nu, mu), f.Link(at, nu), f.Link(at, mu, nu)
				for ij := range n * n {
					var ab, ce complex128
					for k := range n {
						ab += el(a, ij/n, k) * el(b, k, ij%n)
						ce += el(c, ij/n, k) * el(e, k, ij%n)
					}
					sum += real(ab * cmplx.Conj(ce))
				}
			}
		}
		next := plaquette + (sum - lost)
		lost, plaquette = next-plaquette-(sum-lost), next
	}
	links := float64(f.Volume()) * float64(d*n)
	return 2 * plaquette / (links * float64(d-1)), linkTrace / links
}

// Distance is the largest difference between the reals of two fields.
func (f *Field) Distance(g *Field) (d float64) {
	for i, x := range f.Reals {
		d = max(d, math.Abs(x-g.Reals[i]))
	}
	return d
}

// Ranks is the number of ranks in a grid.
func Ranks(grid []int) int {
	n := 1
	for _, g := range grid {
		n *= g
	}
	return n
}

// Block is one rank's window on a field. It panics if asked to leave its box.
type Block struct {
	field        *Field
	origin, size []int
}

// Block returns a rank's part, for a grid that need not divide the extents.
// Axes past the end of grid are whole.
func (f *Field) Block(grid []int, rank int) Block {
	b := Block{field: f}
	for i, l := range f.Size {
		g := 1
		if i < len(grid) {
			g = grid[i]
		}
		from, to := rank%g*l/g, (rank%g+1)*l/g
		b.origin, b.size, rank = append(b.origin, from), append(b.size, to-from), rank/g
	}
	return b
}

// Box implements config.Block.
func (b Block) Box() (origin, size []int) { return b.origin, b.size }

// ReadRow implements config.Block.
func (b Block) ReadRow(at []int, dst []float64) { copy(dst, b.row(at, len(dst))) }

// WriteRow implements config.Block.
func (b Block) WriteRow(at []int, src []float64) { copy(b.row(at, len(src)), src) }

func (b Block) row(at []int, reals int) []float64 {
	sites := reals / b.field.SiteReals()
	if sites == 0 || sites*b.field.SiteReals() != reals {
		panic("a row is not a whole number of sites")
	}
	for i, x := range at {
		if x < b.origin[i] || x+sites > b.origin[i]+b.size[i] {
			panic("a row leaves the box")
		}
		sites = 1
	}
	return b.field.from(at)[:reals]
}
