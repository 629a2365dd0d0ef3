package measure_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"latflow/action"
	"latflow/fields"
	"latflow/internal/testkit/rig"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure"
	"latflow/params"
)

// A flowCase is a few configurations.
type flowCase struct {
	space *action.Space
	U     action.Field
}

// newFlowCase takes heatbath steps from a hot start. U(N) has no heatbath, and gets Gaussian links, the narrower the larger β is.
func newFlowCase(t *testing.T, group fields.Group, gauge action.Gauge, samples int, size ...int) flowCase {
	setup := rig.Config(group, size...)
	setup.Samples = samples
	space := action.Links(rig.Backend(t, setup))
	U, theory := space.NewConfiguration(), gauge.Bind(space)
	if !group.Special && group.N > 1 {
		X := space.NewTangent()
		space.Cold(U)
		space.Gaussian(X, fields.Draw{})
		space.Move(U, X, math.Sqrt(float64(group.N)/gauge.Beta))
		return flowCase{space, U}
	}
	heatbath, overrelax := theory.Heatbath(), theory.Overrelax()
	space.Hot(U, fields.Draw{})
	for sweep := range 5 * size[0] {
		heatbath(U, fields.Draw{Key: fields.Key(1 + sweep)})
		overrelax(U)
	}
	return flowCase{space, U}
}

// flow makes the choices that a run would, and returns them with the curves.
func (c flowCase) flow(section params.Measure) (measure.Setting, [][][]float64) {
	group := c.space.Group()
	o := measure.Observables(params.Shape{Size: c.space.Lattice().Extents(), N: group.N, Special: group.Special}, nil, section)[0]
	probe := o.Bind(c.space)
	try := func(s measure.Setting) [][][]float64 { return probe(c.U, s, never) }
	s, _ := o.Choose(measure.Setting{}, true, try)
	return s, try(s)
}

func (c flowCase) analyze(t *testing.T, curves [][][]float64) measure.Quantities {
	history, flows := table.New(table.Index, table.Chain), table.New(table.Index, measure.FlowTime, measure.FlowedEnergy, measure.Charge)
	for index, curve := range curves {
		history.Append(float64(index), 0)
		for _, row := range curve {
			flows.Append(append([]float64{float64(index)}, row...)...)
		}
	}
	return quantities(t, runfolder.Tables{runfolder.HistoryFile: history, runfolder.WilsonFlowFile: flows},
		runfolder.Facts{Group: c.space.Group().String(), Size: c.space.Lattice().Extents()})
}

// checkChosenSteps compares the default steps with small ones of the other scheme.
func (c flowCase) checkChosenSteps(t *testing.T, section params.Measure) measure.Setting {
	const small = 0.01
	s, curves := c.flow(section)
	end := curves[0][len(curves[0])-1][0]
	if !section.FlowAuto && end != section.FlowTime {
		t.Errorf("the Wilson flow ends at %g, not %g", end, section.FlowTime)
	}
	_, exact := c.flow(params.Measure{FlowTime: end, FlowStep: small})
	var energy, charge float64
	for i, curve := range curves {
		for _, row := range curve {
			if want := exact[i][int(math.Round(row[0]/exact[i][1][0]))]; math.Abs(want[0]-row[0]) < 1e-9 {
				// E falls exponentially in a small box, where it no longer matters.
				energy, charge = max(energy, math.Abs(row[1]-want[1])/max(want[1], 1e-3)), max(charge, math.Abs(row[2]-want[2]))
			}
		}
	}
	near(t, "the error of E", energy, 0, 2e-3)
	near(t, "the error of Q", charge, 0, 0.02)
	report := fmt.Sprintf("%v, up to t = %g; true errors: E %.0e, Q %.0e", s.Steps, end, energy, charge)
	got, want := c.analyze(t, curves), c.analyze(t, exact)
	for _, name := range []string{"t0", "w0"} {
		x, y := got[name].Chain.Average(), want[name].Chain.Average()
		// A slope is known only up to the middle of the last interval, which is not the same for both.
		atEnd := name == "w0" && (x*x > end-small || y*y > end-small)
		if !atEnd && (!math.IsNaN(x) || !math.IsNaN(y)) {
			near(t, name, x, y, 1e-3*y)
			report += fmt.Sprintf(", %s %.0e of %.3f", name, x/y-1, y)
		}
	}
	t.Log(report)
	return s
}

// checkRandomFlows draws theories from strong coupling to weak, most of them where the scales fit the lattice.
func checkRandomFlows(t *testing.T, seed uint64, cases, longest int) {
	groups := []fields.Group{rig.U(1), rig.SU(2), rig.SU(3), rig.U(2), rig.SU(4)}
	for i := range cases {
		rng := rand.New(rand.NewPCG(seed, uint64(i)))
		group, size := groups[i%len(groups)], make([]int, 4)
		for mu := range size {
			size[mu] = 4 + 2*rng.IntN(longest/2-1)
		}
		gauge, section := action.Gauge{Beta: 0.58 * float64(group.N*group.N) * math.Exp(0.3*rng.NormFloat64())}, params.Measure{FlowAuto: true}
		if group.N == 1 {
			gauge.Beta *= 1.7
		}
		switch rng.IntN(6) {
		case 0:
			gauge.Beta *= math.Exp(6*rng.Float64() - 4)
		case 1:
			gauge.Beta, gauge.C1 = 0.4*gauge.Beta, -0.331
		case 2:
			section = params.Measure{FlowTime: float64(1+rng.IntN(400)) / 100}
		}
		t.Run(fmt.Sprintf("%v %.3v %v", group, gauge, size), func(t *testing.T) {
			newFlowCase(t, group, gauge, 2, size...).checkChosenSteps(t, section)
		})
	}
}

func TestChosenStepsAgreeWithSmallOnes(t *testing.T) { checkRandomFlows(t, 1, 5, 4) }

// The energy of a nearly free field is the hardest to follow.
func TestStepsAreHalvedUntilTheyMeetTheTolerance(t *testing.T) {
	c := newFlowCase(t, rig.U(1), action.Gauge{Beta: 2}, 1, 4, 4, 4, 4)
	chosen := c.checkChosenSteps(t, params.Measure{FlowTime: 2}).Steps
	given, curves := c.flow(params.Measure{FlowTime: 2, FlowMaxStep: 2 * chosen.MaxStep})
	if chosen.MaxStep >= params.MaxGrownStep || chosen.EnergyError > 5e-4 || given.Steps.MaxStep != 2*chosen.MaxStep || given.Steps.EnergyError <= 5e-4 {
		t.Errorf("chose %+v, and twice that gives %+v", chosen, given.Steps)
	}
	// The recorded error is the true one.
	worst := 0.0
	for _, row := range curves[0][1:] {
		_, exact := c.flow(params.Measure{FlowTime: row[0], FlowStep: 0.005})
		want := exact[0][len(exact[0])-1][1]
		worst = max(worst, math.Abs(row[1]-want)/max(want, 0.001125/row[0]/row[0]))
	}
	near(t, "the recorded error", given.Steps.EnergyError, worst, 0.1*worst)
}

func TestUnitLinksHaveNoIntegrationError(t *testing.T) {
	c := flowCase{space: rig.Links(t, rig.SU(2), 4, 4, 4, 4)}
	c.U = c.space.NewConfiguration()
	c.space.Cold(c.U)
	if s, _ := c.flow(params.Measure{FlowAuto: true}); s.Steps != (runfolder.FlowIntegration{MaxStep: params.MaxGrownStep}) || s.Time < 2 || s.Time > 2.32 {
		t.Errorf("chose %+v", s)
	}
}
