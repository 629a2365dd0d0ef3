package action_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/internal/must"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
)

// everyWeight takes c1 at which the plaquettes vanish, nearly vanish and change sign, the ends of its range, and
// random ones. The coupling falls with the stiffness, so that chains are short.
func everyWeight(t *testing.T, test func(*testing.T, action.Gauge, fields.Group)) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, group := range []fields.Group{rig.U(1), rig.SU(2), rig.SU(3)} {
		for _, c1 := range []float64{1.0 / 8, math.Nextafter(1.0/8, 1), -10, 10, random.Float64() / 4, 20*random.Float64() - 10} {
			g := action.Gauge{C1: c1}
			g.Beta = 2 * float64(group.N*group.N) / g.Stiffness()
			t.Run(fmt.Sprint(group, c1), func(t *testing.T) { test(t, g, group) })
		}
	}
}

func TestAnyWeightAgreesWithThePlainAction(t *testing.T) {
	everyWeight(t, func(t *testing.T, g action.Gauge, group fields.Group) {
		space := rig.Links(t, group, 3, 3)
		theory, U := g.Bind(space), space.NewConfiguration()
		sides := space.Compile(theory.SchwingerDyson)
		space.Hot(U, fields.Draw{Key: 1})
		f, S := rig.Get(space, U, 0), plainAction(g)
		near(t, "S", theory.Action(U)[0], S(f), 1e-11)

		squared := 0.0
		for _, force := range f.Gradients(S) {
			squared += force.Dot(force)
		}
		sums := space.Run(sides, action.Call{Fields: action.Fields{U}})
		near(t, "∂S·∂S", sums[action.SquaredForce*space.Samples()], squared, 1e-6*squared)
		near(t, "ΔS", sums[action.Laplacian*space.Samples()], f.Laplacian(S), 1e-4)

		theory.Overrelax()(U)
		near(t, "S after overrelaxation", S(rig.Get(space, U, 0)), S(f), 1e-10)
	})
}

func TestLocalUpdatesSampleAnyWeight(t *testing.T) {
	everyWeight(t, func(t *testing.T, g action.Gauge, group fields.Group) {
		const bins, sweeps = 40, 10
		space := rig.Links(t, group, 12, 12)
		theory, U := g.Bind(space), space.NewConfiguration()
		sides, metropolis := space.Compile(theory.SchwingerDyson), theory.Metropolis()
		for name, sweep := range map[string]func(action.Field, fields.Draw){
			"heatbath":   theory.Heatbath(),
			"Metropolis": func(U action.Field, draw fields.Draw) { metropolis(U, 1.5, draw) },
		} {
			space.Hot(U, fields.Draw{Key: 1})
			excess := make([]float64, 1+bins) // the first bin thermalises
			for step := range len(excess) * sweeps {
				sweep(U, fields.Draw{Key: 2, Step: step})
				sums, n := space.Run(sides, action.Call{Fields: action.Fields{U}}), space.Samples()
				excess[step/sweeps] += (stat.Mean(sums[action.Laplacian*n:][:n], nil)/stat.Mean(sums[action.SquaredForce*n:][:n], nil) - 1) / sweeps
			}
			mean, deviation := stat.MeanStdDev(excess[1:], nil)
			err := deviation / math.Sqrt(bins)
			if !(math.Abs(mean) < 4*err && err < 0.01) {
				t.Errorf("%s: ΔS/∂S·∂S - 1 = %.4f ± %.4f", name, mean, err)
			}
		}
	})
}

func TestStiffnessBoundsTheCurvature(t *testing.T) {
	everyWeight(t, func(t *testing.T, g action.Gauge, group fields.Group) {
		// The mode that alternates from site to site has the largest k̂, and a slow one nearly the least.
		const extent, h = 8, 1e-3
		generator, wilson := plain.Generators(group.N, group.Special)[0], action.Gauge{Beta: g.Beta}
		for _, k := range []float64{math.Pi, 2 * math.Pi / extent} {
			cold := plain.Cold(action.Algebra(2, group), []int{extent, extent})
			wave := cold.Clone()
			for _, x := range cold.Sites() {
				wave.SetLink(x, 0, generator.Scale(complex(h*math.Cos(k*float64(x[0]+x[1])), 0)).Exp())
			}
			ratio := (plainAction(g)(wave) - plainAction(g)(cold)) / (plainAction(wilson)(wave) - plainAction(wilson)(cold))
			if !(math.Abs(ratio) <= g.FreeStiffness()*(1+1e-4) && g.FreeStiffness() <= g.Stiffness()) {
				t.Errorf("at k = %.2f the curvature is %g of Wilson's, and the bounds are %g and %g", k, ratio, g.FreeStiffness(), g.Stiffness())
			}
		}
	})
}

func TestEulerSweepsRefuseRectangles(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	action.Gauge{Beta: 1, C1: 1.0 / 8}.Bind(rig.Links(t, rig.SU(2), 4, 4)).Euler(1)
}

// Links times their staples hold each loop once for each of its links.
func TestStaplesCloseLoopsOfAnyShape(t *testing.T) {
	space := rig.Links(t, rig.SU(2), 5, 4, 6)
	U := space.NewConfiguration()
	space.Hot(U, fields.Draw{Key: 1})
	shapes := []string{"x y -x -y", "x x y -x -x -y", "x y z -y -x -z", "x y z -x -y -z", "x x x y y -x -x -x -y -y"}
	var terms []loop.Term
	for _, shape := range shapes {
		terms = append(terms, must.Have(rig.Algebra(space).ParseTerm("re("+shape+")")))
	}
	weights := []float64{1, -0.3, 0.2, 0.7, 0.4}
	sums := space.Run(space.Compile(func(p *program.Builder) {
		for mu := range p.Dims {
			staple := p.Staple(mu, p.Bridges(program.Offset{}, terms, weights, mu))
			p.Output(0, program.RealTrace(program.Number(1), p.Field(program.U, fields.Matrix, mu), staple.Adjoint()))
		}
		p.Values(1, terms)
	}), action.Call{Fields: action.Fields{U}})
	want := 0.0
	for i, term := range terms {
		// A term is 2 Re tr of its loops.
		want += weights[i] * float64(len(term.Monomials[0].Loops[0].Path)) * sums[(1+i)*space.Samples()] / 2
	}
	near(t, "Σ Re tr U Σ†", sums[0], want, 1e-9)
}
