package sampler_test

import (
	"math"
	"strings"
	"testing"

	"latflow/action"
	"latflow/fields"
	"latflow/internal/testkit/rig"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

// U(1) on 4³ at β = 40 has modes whose period divides a trajectory of length 1. The heatbath gives the plaquette 0.99175(2).
func TestSchwingerDysonCatchesAFixedLength(t *testing.T) {
	for _, fixed := range []bool{false, true} {
		config := rig.Config(rig.U(1), 4, 4, 4)
		config.Samples = 4
		space := action.Links(rig.Backend(t, config))
		theory := action.Gauge{Beta: 40}.Bind(space)
		hmc, meter := sampler.NewHMC(theory, splitting(t, "omf4"), 1), measure.NewMeter(space, nil)
		checks := measure.Observables(params.Shape{Size: []int{4, 4, 4}, N: 1}, &params.Theory{Kind: params.Gauge, Dims: 3, Group: rig.U(1), Beta: 40}, params.Measure{})[0]
		if fixed {
			hmc.FixLength()
		}
		c := newChain(space, hmc, 5)
		action.Gauge{}.Bind(space).Cold().Fill(c.U, fields.Draw{})
		history, checked := table.New(append([]string{"index", "chain"}, meter.Names()...)...), table.New(append([]string{"index"}, checks.Columns...)...)
		probe := checks.Bind(space)
		for range 64 {
			c.step()
		}
		for step := range 400 {
			c.step()
			rows, found := measure.Values(meter, space, c.U), probe(c.U, measure.Setting{}, nil)
			for s, row := range rows {
				index := float64(step*len(rows) + s)
				history.Append(append([]float64{index, float64(s)}, row...)...)
				checked.Append(append([]float64{index}, found[s][0]...)...)
			}
		}
		s, err := analysis.Analyze(runfolder.Tables{runfolder.HistoryFile: history, runfolder.ChecksFile: checked}, runfolder.Facts{Group: "U(1)", Beta: 40, Size: []int{4, 4, 4}}, analysis.Choices{})
		if err != nil {
			t.Fatal(err)
		}
		p := s.Observables.Find("plaquette")
		if t.Logf("fixed %v: %v %s", fixed, &p.Result, p.Unreliable); fixed && !strings.Contains(p.Unreliable, "schwinger_dyson") ||
			!fixed && (p.Error == nil || math.Abs(*p.Mean-0.99175) > 4*math.Hypot(*p.Error, 2e-5)) {
			t.Fail()
		}
	}
}
