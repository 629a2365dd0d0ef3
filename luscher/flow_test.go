package luscher_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/integrator"
	"latflow/internal/kernel"
	"latflow/internal/must"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
	"latflow/luscher"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g within %.1g", what, got, want, tolerance)
	}
}

// randomFlow has every term of an order, with coefficients of the given size.
func randomFlow(a loop.Algebra, order int, size float64) *luscher.Flow {
	m := luscher.NewModel(a, must.Have(a.Luscher(order)).Terms, 3)
	random := rand.New(rand.NewPCG(1, 2))
	for _, theta := range m.Theta {
		for k := range theta {
			theta[k] = size * random.NormFloat64()
		}
	}
	return must.Have(luscher.Compile(m))
}

// The reference values come from finite differences, good to 1e-6.
func TestReferenceVector(t *testing.T) {
	value := []float64{0.4685902, -2.8425558, -5.0442470, 1.8273921, -5.3815257, -2.4666668, -1.5294864, 13.4537489}
	gradient2 := []float64{129.7740627, 341.0537034, 489.7838618, 529.4935936, 319.5384481, 402.6402688, 478.0618920, 145.1809791}
	laplacian := []float64{-2.4991477, 22.7404467, 57.5054117, -22.9438695, 60.6533457, 29.1401691, 24.1418738, -17.4449863}
	flowed := []float64{15.2428765, 4.7460481, 3.3857286, 17.1035113, 15.7593153, -10.4418963, 20.0438567, 18.5406516}
	const logDetJacobian = -4.1687129

	for _, set := range kernel.Available() {
		t.Run(set.Name, func(t *testing.T) {
			config := rig.Config(rig.SU(3), 4, 3)
			config.Kernels = set
			space := action.Links(rig.Backend(t, config))
			a, n := rig.Algebra(space), space.Samples()
			terms := plain.ReferenceTerms(a)
			values := space.Compile(func(p *program.Builder) { p.Values(0, terms) })
			U, X := space.NewConfiguration(), space.NewTangent()
			rig.Put(space, U, 0, plain.ReferenceField())
			for i, term := range terms {
				near(t, fmt.Sprint("W", i), space.Run(values, action.Call{Fields: action.Fields{U}})[i*n], value[i], 2e-6)
				m := luscher.NewModel(a, []loop.Term{term}, 1)
				m.Theta[0][0] = 1
				near(t, fmt.Sprint("ΔW", i), must.Have(luscher.Compile(m)).Velocity(space)(0, U, X, 0)[0], laplacian[i], 2e-6)
				near(t, fmt.Sprint("|∂W|² ", i), space.Norm2(X)[0], gradient2[i], 2e-6)
			}
			flow := must.Have(luscher.Compile(must.Have(luscher.Expansion(must.Have(a.Luscher(1)), 3, 1))))
			near(t, "log q", flow.Bind(space, integrator.RK4(), 0).Transport(U, 0, 1, 64)[0], -logDetJacobian, 2e-6)
			for i := range terms {
				near(t, fmt.Sprint("flowed W", i), space.Run(values, action.Call{Fields: action.Fields{U}})[i*n], flowed[i], 2e-6)
			}
		})
	}
}

func TestVelocityAgainstFiniteDifferences(t *testing.T) {
	type testCase struct {
		group   fields.Group
		order   int
		extents []int
	}
	cases := []testCase{{rig.SU(3), 3, []int{5, 5}}, {rig.SU(3), 1, []int{3, 4, 3}}, {rig.SU(2), 1, []int{3, 3, 3, 4}}}
	for _, g := range rig.Groups() {
		cases = append(cases, testCase{g, 2, []int{4, 5}})
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			space := rig.Links(t, c.group, c.extents...)
			a := rig.Algebra(space)
			flow := randomFlow(a, c.order, 0.1)
			field := plain.Haar(a, c.extents, 7)
			U, X, Y := space.NewConfiguration(), space.NewTangent(), space.NewTangent()
			rig.Put(space, U, 1, field)
			space.Gaussian(Y, fields.Draw{Key: 3})

			const time = 0.3
			p, c0, d := make([]float64, 3), make([]float64, len(flow.Terms)), make([]float64, len(flow.Terms))
			flow.TimeBasis(time, p)
			wantRate := 0.0
			for i, theta := range flow.Theta {
				c0[i] = theta[0]*p[0] + theta[1]*p[1] + theta[2]*p[2]
				wantRate += c0[i] * flow.Basis.Constant[i] * float64(field.Volume())
				for _, e := range flow.Basis.Laplacian[i] {
					d[e.Term] += c0[i] * e.Value
				}
			}
			wantRate += field.Sum(flow.Terms, d)
			near(t, "ΔS̃", flow.Velocity(space)(time, U, X, 0)[1], wantRate, 1e-9*(1+math.Abs(wantRate)))

			x, y := rig.Tangent(space, X, 1), rig.Tangent(space, Y, 1)
			want := field.Derivative(func(f *plain.Field) float64 { return f.Sum(flow.Terms, c0) }, y)
			reverse := 0.0
			for i := range x {
				reverse -= x[i].Dot(y[i])
			}
			near(t, "Y·∂S̃ by reverse mode", reverse, want, 1e-6*(1+math.Abs(want)))

			n, forward, value := space.Samples(), 0.0, 0.0
			sums := space.Run(program.Features(a.Dims, c.group, flow.Terms, len(flow.Terms)), action.Call{Fields: action.Fields{U, Y}})
			for i, c := range c0 {
				value, forward = value+c*sums[i*n+1], forward+c*sums[(len(c0)+i)*n+1]
			}
			near(t, "S̃", value, field.Sum(flow.Terms, c0), 1e-9)
			near(t, "Y·∂S̃ by forward mode", forward, reverse, 1e-9*(1+math.Abs(want)))
		})
	}
}

func TestIntegratorsShowTheirOrder(t *testing.T) {
	space := rig.Links(t, rig.SU(3), 4, 4)
	flow := randomFlow(rig.Algebra(space), 1, 0.02)
	U := space.NewConfiguration()
	propose := func(scheme integrator.Scheme, steps int) ([]plain.Matrix, float64) {
		logQ := flow.Bind(space, scheme, steps).Propose(U, fields.Draw{Key: 5})[0]
		return rig.Get(space, U, 0).Links, logQ
	}
	links, logQ := propose(integrator.RK4(), 512)
	for _, scheme := range []integrator.Scheme{integrator.RK3(), integrator.RK4(), integrator.DampedRK4(), integrator.CG3()} {
		coarse, coarseQ := propose(scheme, 32)
		fine, fineQ := propose(scheme, 64)
		order := float64(scheme.Order)
		near(t, scheme.Name+" order of the links", math.Log2(rig.Distance(coarse, links)/rig.Distance(fine, links)), order, 0.15)
		near(t, scheme.Name+" order of log q", math.Log2(math.Abs((coarseQ-logQ)/(fineQ-logQ))), order, 0.15)
	}
}

func TestFlowIsEquivariantAndInvertible(t *testing.T) {
	extents := []int{4, 6}
	space := rig.Links(t, rig.SU(3), extents...)
	a := rig.Algebra(space)
	flow := randomFlow(a, 2, 0.002).Bind(space, integrator.RK4(), 0)
	field := plain.Haar(a, extents, 1)
	g, shift := field.RandomGauge(2), loop.Offset{1, 4}
	U := space.NewConfiguration()
	for sample, f := range []*plain.Field{field, field.GaugeTransform(g), field.Translate(shift)} {
		rig.Put(space, U, sample, f)
	}
	logQ := append([]float64(nil), flow.Transport(U, 0, 1, 24)...)
	flowed := rig.Get(space, U, 0)
	if rig.Distance(flowed.Links, field.Links) < 0.05 {
		t.Fatal("the flow hardly moves")
	}
	near(t, "gauge transformation", rig.Distance(flowed.GaugeTransform(g).Links, rig.Get(space, U, 1).Links), 0, 1e-12)
	near(t, "translation", rig.Distance(flowed.Translate(shift).Links, rig.Get(space, U, 2).Links), 0, 0)
	near(t, "log q after a gauge transformation", logQ[1], logQ[0], 1e-12)
	near(t, "log q after a translation", logQ[2], logQ[0], 0)
	near(t, "log q there and back", logQ[0]+flow.Transport(U, 1, 0, 24)[0], 0, 1e-7)
	near(t, "links there and back", rig.Distance(rig.Get(space, U, 0).Links, field.Links), 0, 1e-7)
}
