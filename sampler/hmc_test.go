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
	"latflow/sampler"
)

// U(1) on 4³ at β = 40 has modes whose period divides a trajectory of length 1. The heatbath gives the plaquette 0.99175(2).
func TestSchwingerDysonCatchesAFixedLength(t *testing.T) {
	for _, fixed := range []bool{false, true} {
		config := rig.Config(rig.U(1), 4, 4, 4)
		config.Samples = 4
		space := action.Links(rig.Backend(t, config))
		theory := action.Gauge{Beta: 40}.Bind(space)
		hmc, meters := sampler.NewHMC(theory, splitting(t, "omf4"), 1), []measure.Meter{measure.Gauge(space, nil), measure.Checks(space, theory.SchwingerDyson, true)}
		if fixed {
			hmc.FixLength()
		}
		c := newChain(space, hmc, 5)
		action.Gauge{}.Bind(space).Cold().Fill(c.U, fields.Draw{})
		tables := make([]*table.Table, len(meters))
		for i, meter := range meters {
			tables[i] = table.New(append([]string{"index", "chain"}, meter.Names()...)...)
		}
		for step := -64; step < 400; step++ {
			c.step()
			for i := 0; i < len(meters) && step >= 0; i++ {
				rows := measure.Values(meters[i], space, c.U)
				for s, row := range rows {
					tables[i].Append(append([]float64{float64(step*len(rows) + s), float64(s)}, row...)...)
				}
			}
		}
		s, err := analysis.Analyze(runfolder.Tables{runfolder.HistoryFile: tables[0], runfolder.ChecksFile: tables[1]}, runfolder.Facts{Group: "U(1)", Beta: 40, Size: []int{4, 4, 4}}, analysis.Choices{})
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
