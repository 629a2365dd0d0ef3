package kernel_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"latflow/internal/kernel"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
)

// tiles is the length of the runs under test. Item i of a run is lane i mod Lanes of tile i / Lanes.
const tiles = 3

// A bench runs the kernels of one Unit on plain values.
type bench struct {
	*kernel.Unit
	t     *testing.T
	rng   *rand.Rand
	tiles int
}

func everyUnit(t *testing.T, test func(b bench)) {
	for _, set := range kernel.Available() {
		for _, g := range append(rig.Groups(), rig.SU(4), rig.SU(6), rig.SU(7), rig.SU(8), rig.SU(9), rig.U(4)) {
			t.Run(set.Name+"/"+g.String(), func(t *testing.T) { test(bench{kernel.NewUnit(set, g), t, rand.New(rand.NewPCG(1, 2)), tiles}) })
		}
	}
}

func each[T any](b bench, value func(i int) T) []T {
	values := make([]T, b.tiles*b.Lanes)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

// put makes a run from the first reals of each item.
func (b bench) put(reals int, item func(i int) []float64) *kernel.Operand {
	run := b.Scratch(reals)
	for i, values := range each(b, item) {
		for c, x := range values[:reals] {
			run.Tile(i/b.Lanes, reals*b.Lanes)[c*b.Lanes+i%b.Lanes] = x
		}
	}
	return run
}

func (b bench) get(run *kernel.Operand, reals int) [][]float64 {
	return each(b, func(i int) (values []float64) {
		for c := range reals {
			values = append(values, run.Tile(i/b.Lanes, reals*b.Lanes)[c*b.Lanes+i%b.Lanes])
		}
		return values
	})
}

func (b bench) normal(reals int) *kernel.Operand {
	return b.put(reals, func(int) (values []float64) {
		for range reals {
			values = append(values, b.rng.NormFloat64())
		}
		return values
	})
}

func (b bench) putMatrices(m []plain.Matrix) *kernel.Operand {
	return b.put(b.Reals(), func(i int) (values []float64) {
		for _, z := range slices.Concat(m[i]...) {
			values = append(values, real(z), imag(z))
		}
		return values
	})
}

func (b bench) matrices(run *kernel.Operand) []plain.Matrix {
	items := b.get(run, b.Reals())
	return each(b, func(i int) plain.Matrix {
		v := items[i]
		if b.Rows() < b.N {
			v = append(v, -v[2], v[3], v[0], -v[1])
		}
		return plain.NewMatrix(b.N, func(r, c int) complex128 { return complex(v[2*(r*b.N+c)], v[2*(r*b.N+c)+1]) })
	})
}

func (b bench) haar() []plain.Matrix {
	return each(b, func(int) plain.Matrix { return plain.HaarMatrix(b.N, b.Special, b.rng) })
}

// algebra gives the matrices of a run of coordinates.
func (b bench) algebra(p *kernel.Operand) []plain.Matrix {
	return b.matrices(b.call(b.Tangent(), nil, b.Scratch(b.Reals()), p, b.Identity()))
}

func (b bench) call(k kernel.Kernel, coefficients []float64, args ...*kernel.Operand) *kernel.Operand {
	op := new(kernel.Op)
	copy(op.Arg[:], args)
	copy(op.K[:], coefficients)
	k(op, b.tiles)
	return args[0]
}

func (b bench) sameMatrices(what string, got *kernel.Operand, tolerance float64, want func(i int) plain.Matrix) {
	b.t.Helper()
	if d := rig.Distance(b.matrices(got), each(b, want)); !(d <= tolerance) {
		b.t.Errorf("%s is off by %g", what, d)
	}
}

func (b bench) sameReals(what string, got *kernel.Operand, want func(i int) []float64) {
	b.t.Helper()
	for i, values := range b.get(got, len(want(0))) {
		if !slices.EqualFunc(values, want(i), func(x, y float64) bool { return math.Abs(x-y) < 1e-12 }) {
			b.t.Fatalf("%s: item %d is %v, want %v", what, i, values, want(i))
		}
	}
}

func (b bench) inGroup(what string, run *kernel.Operand, tolerance float64) {
	b.t.Helper()
	for _, m := range b.matrices(run) {
		if d := m.Mul(m.Dagger()).Sub(plain.Identity(b.N)).Norm(); !(d <= tolerance) || b.Special && cmplx.Abs(m.Det()-1) > tolerance {
			b.t.Fatalf("%s is %g from unitary, with the determinant %v", what, d, m.Det())
		}
	}
}

func adjointIf(adjoint bool, m plain.Matrix) plain.Matrix {
	if adjoint {
		return m.Dagger()
	}
	return m
}

func TestProductsAndTraces(t *testing.T) {
	everyUnit(t, func(b bench) {
		x, y, z := b.normal(b.Reals()), b.normal(b.Reals()), b.normal(2)
		if b.Rows() < b.N {
			z = b.put(2, func(int) []float64 { return []float64{b.rng.NormFloat64(), 0} })
		}
		X, Y, Z, k := b.matrices(x), b.matrices(y), b.get(z, 2), []float64{-0.7}
		for flags := range 8 {
			first, second, add := flags&1 != 0, flags&2 != 0, flags&4 != 0
			kept := float64(flags >> 2)
			matrix := func(what string, k kernel.Kernel, a, c *kernel.Operand, want func(i int) plain.Matrix) {
				to := b.normal(b.Reals())
				old := b.matrices(to)
				b.sameMatrices(what, b.call(k, []float64{-0.7}, to, a, c, nil, a), 1e-13, func(i int) plain.Matrix { return want(i).Add(old[i].Scale(complex(kept, 0))) })
			}
			number := func(what string, kern kernel.Kernel, reals int, a, c *kernel.Operand, want func(i int) complex128) {
				to := b.normal(reals)
				old := b.get(to, reals)
				b.sameReals(what, b.call(kern, k, to, a, c), func(i int) []float64 {
					return []float64{real(want(i)) + kept*old[i][0], imag(want(i)) + kept*old[i][reals-1]}[:reals]
				})
			}
			scalar := func(i int, conj bool) complex128 {
				return adjointIf(conj, plain.Matrix{{complex(Z[i][0], Z[i][1])}})[0][0]
			}
			trace := func(i int) complex128 { return X[i].Mul(adjointIf(second, Y[i])).Trace() }
			matrix("Mul", b.Mul(first, second, add), x, y, func(i int) plain.Matrix { return adjointIf(first, X[i]).Mul(adjointIf(second, Y[i])) })
			if mul := b.MulFetch(first, second, add); mul != nil {
				matrix("MulFetch", mul, x, y, func(i int) plain.Matrix { return adjointIf(first, X[i]).Mul(adjointIf(second, Y[i])) })
			}
			matrix("Scale", b.Scale(first, second, add), z, y, func(i int) plain.Matrix { return adjointIf(second, Y[i]).Scale(scalar(i, first)) })
			matrix("Adjoint", b.Adjoint(add), x, nil, func(i int) plain.Matrix { return X[i].Dagger().Scale(-0.7) })
			number("Trace", b.Trace(second, add), 2, x, y, trace)
			number("ReTrace", b.ReTrace(second, add), 1, x, y, func(i int) complex128 { return -0.7 * trace(i) })
			number("ComplexMul", b.ComplexMul(first, second, add), 2, z, z, func(i int) complex128 { return scalar(i, first) * scalar(i, second) })
		}
	})
}

func TestElementwiseKernels(t *testing.T) {
	everyUnit(t, func(b bench) {
		k := []float64{0.3, -1.1, 2, 0.6, -0.2, 1.7, 0.9, -0.4, 5}
		for _, reals := range []int{2, b.Generators(), b.Reals()} {
			in := []*kernel.Operand{b.normal(reals), b.normal(reals), b.normal(reals), b.normal(reals)}
			v := [][][]float64{b.get(in[0], reals), b.get(in[1], reals), b.get(in[2], reals), b.get(in[3], reals)}
			b.sameReals("Copy", b.call(b.Copy(reals), nil, b.Scratch(reals), in[0]), func(i int) []float64 { return v[0][i] })
			flag := b.put(1, func(i int) []float64 { return []float64{float64(i%3 - 1)} })
			b.sameReals("Choose", b.call(b.Choose(reals), nil, b.Scratch(reals), in[0], in[1], flag), func(i int) []float64 { return v[1-i%3/2][i] })
			order, from := b.Repeated(1), b.rng.Perm(b.Lanes)
			copy(order.Tile(0, b.Lanes), kernel.Permutation(from))
			b.sameReals("Permute", b.call(b.Permute(reals), nil, b.Scratch(reals), in[0], order), func(i int) []float64 { return v[0][i-i%b.Lanes+from[i%b.Lanes]] })
			for kept := range 2 {
				// sum checks a kernel that sets or adds to width reals.
				sum := func(what string, kern kernel.Kernel, width int, want func(i, c int) float64) {
					to := b.normal(width)
					old := b.get(to, width)
					b.sameReals(what, b.call(kern, k, append([]*kernel.Operand{to}, in...)...), func(i int) (values []float64) {
						for c := range width {
							values = append(values, float64(kept)*old[i][c]+want(i, c))
						}
						return values
					})
				}
				sum("Dot", b.Dot(reals, kept == 1), 1, func(i, _ int) (dot float64) {
					for c := range reals {
						dot += k[0] * v[0][i][c] * v[1][i][c]
					}
					return dot
				})
				for terms := 1; terms <= kernel.MaxTerms; terms++ {
					weighted := func(i, c, stride, first int) (x float64) {
						for term := range terms {
							x += k[first+stride*term] * v[term][i][c]
						}
						return x
					}
					sum("Combine", b.Combine(reals, terms, kept == 1), reals, func(i, c int) float64 { return weighted(i, c, 1, 0) })
					if reals == 2 {
						sum("Mix", b.Mix(terms, kept == 1), 2, func(i, c int) float64 { return weighted(i, c, 2, c) + float64((1-kept)*(1-c))*k[8] })
					}
				}
			}
		}
		b.sameReals("Fill", b.call(b.Fill(), k, b.normal(1)), func(int) []float64 { return k[:1] })
	})
}

func TestCoordinatesOfTheAlgebra(t *testing.T) {
	everyUnit(t, func(b bench) {
		n := b.Generators()
		p, x, y := b.normal(n), b.normal(b.Reals()), b.normal(b.Reals())
		P, X, Y := b.algebra(p), b.matrices(x), b.matrices(y)
		b.sameMatrices("the part in the algebra", b.putMatrices(P), 1e-14, func(i int) plain.Matrix { return P[i].TA(b.Special) })
		b.sameReals("the norm", b.call(b.Dot(n, false), []float64{1}, b.Scratch(1), p, p), func(i int) []float64 { return []float64{P[i].Dot(P[i])} })
		b.sameMatrices("Tangent", b.call(b.Tangent(), nil, b.Scratch(b.Reals()), p, x), 1e-13, func(i int) plain.Matrix { return P[i].Mul(X[i]) })
		// T^a Re tr T^a M is minus half the part of M in the algebra.
		for kept, add := range []bool{false, true} {
			b.sameMatrices("Project", b.putMatrices(b.algebra(b.call(b.Project(add), []float64{3, 0.5}, b.call(b.Copy(n), nil, b.Scratch(n), p), x, y))), 1e-13,
				func(i int) plain.Matrix {
					return X[i].Mul(Y[i].Dagger()).TA(b.Special).Scale(-1.5).Add(P[i].Scale(complex(0.5*float64(kept), 0)))
				})
		}
	})
}

func TestExpOfAnySize(t *testing.T) {
	everyUnit(t, func(b bench) {
		U := b.haar()
		// A single coordinate gives equal eigenvalues, or a vanishing determinant.
		single := b.put(b.Generators(), func(i int) []float64 {
			p := make([]float64, b.Generators())
			p[(len(p)*b.Lanes*tiles-1-i)%len(p)] = 1
			return p
		})
		for _, p := range []*kernel.Operand{b.normal(b.Generators()), single} {
			P := b.algebra(p)
			for _, h := range []float64{0, 1e-300, 1e-160, 1e-9, -0.01, 0.4, 1, -3, 30, 1e3, 1e6} {
				// Each squaring doubles the rounding error, and quadruples it where two eigenvalues of SU(3) are equal.
				u, tolerance := b.putMatrices(U), 1e-13*max(1, math.Abs(h))
				if p == single && b.Group == rig.SU(3) {
					tolerance = max(tolerance, 1e-16*h*h)
				}
				b.call(b.Exp(), []float64{h}, u, p, u)
				b.sameMatrices("Exp", u, tolerance, func(i int) plain.Matrix { return P[i].Scale(complex(h, 0)).Exp().Mul(U[i]) })
				b.inGroup("Exp", u, tolerance)
			}
		}
	})
}

// The first lane of each tile keeps its bits whatever the others hold, and no value makes a kernel spin.
func TestLanesAreIndependent(t *testing.T) {
	everyUnit(t, func(b bench) {
		p, u, staple := b.get(b.normal(b.Generators()), b.Generators()), b.haar(), b.get(b.normal(b.Reals()), b.Reals())
		results := func(factor float64) (first []float64) {
			scaled := func(values [][]float64) *kernel.Operand {
				return b.put(len(values[0]), func(i int) []float64 {
					v := slices.Clone(values[i])
					for c := range v {
						if i%b.Lanes > 0 {
							v[c] *= factor
						}
					}
					return v
				})
			}
			runs := []*kernel.Operand{
				b.call(b.Exp(), []float64{0.8}, b.Scratch(b.Reals()), scaled(p), b.putMatrices(u)),
				b.call(b.Unitarize(), nil, b.Scratch(b.Reals()), scaled(staple)),
			}
			if b.Special || b.N == 1 {
				runs = append(runs, b.draw(b.Heatbath(), 0, 2, b.putMatrices(u), scaled(staple)), b.call(b.Overrelax(), nil, b.putMatrices(u), nil, scaled(staple)))
			}
			for _, run := range runs {
				for item := range slices.Chunk(b.get(run, b.Reals()), b.Lanes) {
					first = append(first, item[0]...)
				}
			}
			return first
		}
		want := results(1)
		for _, factor := range []float64{0, 1e-200, 1e5, 1e150, 1e300, math.Inf(1), math.NaN()} {
			if !slices.Equal(results(factor), want) {
				b.t.Errorf("a lane changes when the others grow by %g", factor)
			}
		}
	})
}

func TestUnitarizeAndAngle(t *testing.T) {
	everyUnit(t, func(b bench) {
		U, noise := b.haar(), b.matrices(b.normal(b.Reals()))
		u := b.putMatrices(each(b, func(i int) plain.Matrix { return U[i].Add(noise[i].Scale(1e-7)) }))
		b.inGroup("Unitarize", b.call(b.Unitarize(), nil, u, u), 1e-14)
		b.sameMatrices("Unitarize", u, 1e-5, func(i int) plain.Matrix { return U[i] })
		// Rows of the unit matrix, in any order and with any phases, put zeros in the way of the determinant.
		sparse := each(b, func(int) plain.Matrix {
			m := plain.Zero(b.N)
			for i, j := range b.rng.Perm(b.N) {
				m[i][j] = cmplx.Rect(1, 6*b.rng.Float64())
			}
			return m
		})
		b.inGroup("Unitarize", b.call(b.Unitarize(), nil, b.Scratch(b.Reals()), b.putMatrices(sparse)), 1e-14)
		if !b.Special {
			U[0], U[1] = plain.Identity(b.N), plain.Identity(b.N).Scale(cmplx.Rect(1, 3.14159/float64(b.N)))
			b.sameReals("Angle", b.call(b.Angle(), nil, b.Scratch(1), b.putMatrices(U)), func(i int) []float64 { return []float64{cmplx.Phase(U[i].Det())} })
		}
	})
}

func TestOverrelaxKeepsTheTrace(t *testing.T) {
	everyUnit(t, func(b bench) {
		if !b.Special && b.N > 1 {
			return
		}
		// One Gram-Schmidt leaves a large matrix further from unitary than the reflection may.
		U, staple := b.matrices(b.call(b.Unitarize(), nil, b.Scratch(b.Reals()), b.putMatrices(b.haar()))), b.normal(b.Reals())
		S, u := b.matrices(staple), b.call(b.Overrelax(), nil, b.putMatrices(U), nil, staple)
		b.inGroup("the reflection", u, 1e-14)
		b.sameReals("the trace", b.call(b.ReTrace(true, false), []float64{1}, b.Scratch(1), u, staple), func(i int) []float64 {
			return []float64{real(U[i].Mul(S[i].Dagger()).Trace())}
		})
		if rig.Distance(b.matrices(u), U) < 1 {
			b.t.Error("the links have hardly moved")
		}
		b.inGroup("the reflection in no staple", b.call(b.Overrelax(), nil, u, nil, b.Scratch(b.Reals())), 1e-14)
	})
}
