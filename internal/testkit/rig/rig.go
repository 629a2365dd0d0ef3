// Package rig connects the engine to the plain fields of package plain. Only tests import it.
package rig

import (
	"latflow/action"
	"latflow/action/cpu"
	"latflow/action/loop"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/kernel"
	"latflow/internal/testkit/plain"
)

// U is the group U(n).
func U(n int) fields.Group { return fields.Group{N: n} }

// SU is the group SU(n).
func SU(n int) fields.Group { return fields.Group{N: n, Special: true} }

// Groups lists one group for each path through the kernels.
func Groups() []fields.Group { return []fields.Group{U(1), SU(2), SU(3), U(2), U(3), SU(5)} }

// Config describes one thread with the fastest kernels, and as many samples as they have lanes.
func Config(g fields.Group, extents ...int) cpu.Config {
	return cpu.Config{Lattice: decomp.NewLattice(extents...), Group: g, Kernels: kernel.Available()[0], Samples: 8}
}

// A Cleaner is a test, or one case of a property test.
type Cleaner interface{ Cleanup(func()) }

// Backend returns a back end that the test closes.
func Backend(t Cleaner, c cpu.Config) *cpu.Backend {
	b := cpu.New(c)
	t.Cleanup(b.Close)
	return b
}

// Links returns the gauge fields of Config.
func Links(t Cleaner, g fields.Group, extents ...int) *action.Space {
	return action.Links(Backend(t, Config(g, extents...)))
}

// Algebra is the loop algebra of a back end.
func Algebra(b action.Backend) loop.Algebra { return action.Algebra(b.Lattice().Dims, b.Group()) }

// Sites visits the sites of this rank's block of a sample, with their values. What visit leaves in them is stored.
func Sites(b action.Backend, f action.Field, sample, reals int, visit func(site loop.Offset, values []float64)) {
	block, values := b.Host(f, sample), make([]float64, reals)
	origin, size := block.Box()
	var box decomp.Box
	copy(box.Lo[:], origin)
	for mu, extent := range decomp.Extents(size) {
		box.Hi[mu] = box.Lo[mu] + extent
	}
	for site := range box.Sites() {
		block.ReadRow(site[:len(size)], values)
		visit(site, values)
		block.WriteRow(site[:len(size)], values)
	}
}

// Put copies this rank's block of a plain field into a sample.
func Put(b action.Backend, U action.Field, sample int, from *plain.Field) {
	n := from.N
	Sites(b, U, sample, from.Dims*2*n*n, func(site loop.Offset, values []float64) {
		for e := range len(values) / 2 {
			z := from.Link(site, e/(n*n))[e/n%n][e%n]
			values[2*e], values[2*e+1] = real(z), imag(z)
		}
	})
}

// Get copies a sample into a plain field. Links outside this rank's block are 1.
func Get(b action.Backend, U action.Field, sample int) *plain.Field {
	to := plain.Cold(Algebra(b), b.Lattice().Extents())
	n := to.N
	Sites(b, U, sample, to.Dims*2*n*n, func(site loop.Offset, values []float64) {
		for mu := range to.Dims {
			to.SetLink(site, mu, plain.NewMatrix(n, func(i, j int) complex128 {
				e := (mu*n+i)*n + j
				return complex(values[2*e], values[2*e+1])
			}))
		}
	})
	return to
}

// Tangent returns a sample of an algebra field as matrices, indexed like the links of a plain field.
// It reads them off a small move of unit links, so it does not depend on how coordinates are stored.
func Tangent(s *action.Space, X action.Field, sample int) []plain.Matrix {
	const h = 1e-8
	U := s.NewConfiguration()
	s.Cold(U)
	s.Move(U, X, h)
	x := Get(s, U, sample).Links
	for i, u := range x {
		x[i] = u.Sub(u.Dagger()).Scale(0.5 / h)
	}
	return x
}

// Distance is the largest norm of a difference between two lists of matrices. It is NaN if one is.
func Distance(a, b []plain.Matrix) (worst float64) {
	for i := range a {
		worst = max(worst, a[i].Sub(b[i]).Norm())
	}
	return worst
}
