package plain

import (
	"math/rand/v2"
	"slices"

	"latflow/action/loop"
)

// A Field is a gauge field on a periodic lattice. Sites are numbered
// lexicographically, with x fastest, and U_mu(site) is Links[site*Dims+mu].
// Fields may share matrices: replace a link, and never change it in place.
type Field struct {
	loop.Algebra
	Extents []int
	Links   []Matrix
}

// NewField returns the field with the given links, which it asks for in the
// order of Links. There must be a.Dims extents.
func NewField(a loop.Algebra, extents []int, link func(site loop.Offset, mu int) Matrix) *Field {
	if len(extents) != a.Dims {
		panic("plain: the extents do not match the dimension")
	}
	f := &Field{Algebra: a, Extents: extents}
	for _, site := range f.Sites() {
		for mu := range a.Dims {
			f.Links = append(f.Links, link(site, mu))
		}
	}
	return f
}

// Cold returns the field of unit links.
func Cold(a loop.Algebra, extents []int) *Field {
	return NewField(a, extents, func(loop.Offset, int) Matrix { return Identity(a.N) })
}

// Haar returns a field of independent Haar-distributed links.
func Haar(a loop.Algebra, extents []int, seed uint64) *Field {
	rng := rand.New(rand.NewPCG(seed, 0))
	return NewField(a, extents, func(loop.Offset, int) Matrix { return HaarMatrix(a.N, a.Special, rng) })
}

// Volume returns the number of sites.
func (f *Field) Volume() int {
	volume := 1
	for _, extent := range f.Extents {
		volume *= extent
	}
	return volume
}

// Sites lists the sites in order.
func (f *Field) Sites() []loop.Offset {
	sites := make([]loop.Offset, f.Volume())
	for i := range sites {
		rest := i
		for mu, extent := range f.Extents {
			sites[i][mu], rest = rest%extent, rest/extent
		}
	}
	return sites
}

// Index returns the number of a site, whose coordinates wrap around.
func (f *Field) Index(site loop.Offset) int {
	index := 0
	for mu := f.Dims - 1; mu >= 0; mu-- {
		extent := f.Extents[mu]
		index = index*extent + (site[mu]%extent+extent)%extent
	}
	return index
}

// Link returns U_mu(site).
func (f *Field) Link(site loop.Offset, mu int) Matrix { return f.Links[f.Index(site)*f.Dims+mu] }

// SetLink replaces U_mu(site).
func (f *Field) SetLink(site loop.Offset, mu int, u Matrix) { f.Links[f.Index(site)*f.Dims+mu] = u }

// Clone returns a field with the same links.
func (f *Field) Clone() *Field { return NewField(f.Algebra, f.Extents, f.Link) }

// Translate returns the field U'_mu(x) = U_mu(x + by).
func (f *Field) Translate(by loop.Offset) *Field {
	return NewField(f.Algebra, f.Extents, func(site loop.Offset, mu int) Matrix { return f.Link(site.Add(by), mu) })
}

// RandomGauge returns a Haar-distributed matrix for each site.
func (f *Field) RandomGauge(seed uint64) []Matrix {
	rng := rand.New(rand.NewPCG(seed, 1))
	g := make([]Matrix, f.Volume())
	for i := range g {
		g[i] = HaarMatrix(f.N, f.Special, rng)
	}
	return g
}

// GaugeTransform returns the field U'_mu(x) = g(x) U_mu(x) g(x+mu)†.
func (f *Field) GaugeTransform(g []Matrix) *Field {
	return NewField(f.Algebra, f.Extents, func(site loop.Offset, mu int) Matrix {
		return g[f.Index(site)].Mul(f.Link(site, mu)).Mul(g[f.Index(site.Move(loop.Forward(mu)))].Dagger())
	})
}

// Product returns the product of the links along a path from start.
func (f *Field) Product(start loop.Offset, path loop.Path) Matrix {
	product, spare, site := Identity(f.N), Zero(f.N), start
	for i := range len(path) {
		step := path.At(i)
		next := site.Move(step)
		if step > 0 {
			spare.setMul(product, f.Link(site, step.Axis()))
		} else {
			spare.setMulDagger(product, f.Link(next, step.Axis()))
		}
		product, spare, site = spare, product, next
	}
	return product
}

// MonomialAt returns the value of m shifted to a site.
func (f *Field) MonomialAt(site loop.Offset, m loop.Monomial) float64 {
	product := complex(m.Weight, 0)
	for _, l := range m.Loops {
		product *= f.Product(site.Add(l.Start), l.Path).Trace()
	}
	return real(product)
}

// Value returns the value of a term: its monomials summed over all sites.
func (f *Field) Value(t loop.Term) float64 {
	sum := 0.0
	for _, site := range f.Sites() {
		for _, m := range t.Monomials {
			sum += f.MonomialAt(site, m)
		}
	}
	return sum
}

// Sum returns Σ c[i] terms[i].
func (f *Field) Sum(terms []loop.Term, c []float64) float64 {
	sum := 0.0
	for i, t := range terms {
		if c[i] != 0 {
			sum += c[i] * f.Value(t)
		}
	}
	return sum
}

// spacing is the step of the finite differences, which are of fourth order.
// They are good to about 1e-8 of the size of a function of short loops.
const spacing = 1.0 / 256

// slope returns g'(0).
func slope(g func(s float64) float64) float64 {
	const h = spacing
	return (8*(g(h)-g(-h)) - (g(2*h) - g(-2*h))) / (12 * h)
}

// curvature returns the second derivative of g at 0, given g(0).
func curvature(g func(s float64) float64, centre float64) float64 {
	const h = spacing
	return (16*(g(h)+g(-h)) - (g(2*h) + g(-2*h)) - 30*centre) / (12 * h * h)
}

// Advance returns the field exp(s X) U, where x is indexed like Links.
func (f *Field) Advance(s float64, x []Matrix) *Field {
	moved := f.Clone()
	for i, u := range f.Links {
		moved.Links[i] = x[i].Scale(complex(s, 0)).Exp().Mul(u)
	}
	return moved
}

// along returns fn as a function of s, with exp(s t) U in place of one link U.
func (f *Field) along(fn func(*Field) float64, site loop.Offset, mu int, t Matrix) func(s float64) float64 {
	moved := &Field{f.Algebra, f.Extents, slices.Clone(f.Links)}
	return func(s float64) float64 {
		moved.SetLink(site, mu, t.Scale(complex(s, 0)).Exp().Mul(f.Link(site, mu)))
		return fn(moved)
	}
}

// Gradient returns ∂fn = T^a ∂^a fn at one link, where
// ∂^a fn = d/ds fn(exp(s T^a) U).
func (f *Field) Gradient(fn func(*Field) float64, site loop.Offset, mu int) Matrix {
	sum := Zero(f.N)
	for _, t := range Generators(f.N, f.Special) {
		sum = sum.Add(t.Scale(complex(slope(f.along(fn, site, mu, t)), 0)))
	}
	return sum
}

// Gradients returns ∂fn at every link, indexed like Links.
func (f *Field) Gradients(fn func(*Field) float64) []Matrix {
	return NewField(f.Algebra, f.Extents, func(site loop.Offset, mu int) Matrix { return f.Gradient(fn, site, mu) }).Links
}

// Derivative returns X·∂fn = d/ds fn(exp(s X) U), where x is indexed like Links.
func (f *Field) Derivative(fn func(*Field) float64, x []Matrix) float64 {
	return slope(func(s float64) float64 { return fn(f.Advance(s, x)) })
}

// LinkLaplacian returns Σ_a ∂^a ∂^a fn at one link.
func (f *Field) LinkLaplacian(fn func(*Field) float64, site loop.Offset, mu int) float64 {
	sum, centre := 0.0, fn(f)
	for _, t := range Generators(f.N, f.Special) {
		sum += curvature(f.along(fn, site, mu, t), centre)
	}
	return sum
}

// Laplacian returns Σ_a ∂^a ∂^a fn, summed over all links.
func (f *Field) Laplacian(fn func(*Field) float64) float64 {
	sum := 0.0
	for _, site := range f.Sites() {
		for mu := range f.Dims {
			sum += f.LinkLaplacian(fn, site, mu)
		}
	}
	return sum
}
