package plain

import (
	"slices"

	"latflow/action/loop"
)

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
