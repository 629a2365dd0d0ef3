package run_test

import "testing"

// BenchmarkChecks gives the time of the Schwinger-Dyson checks over that of sampling, in runs with no other measurement of their own.
func BenchmarkChecks(b *testing.B) {
	phi4 := newTrial("theory.kind=phi4 lattice.size=[32,32] theory.m2=-4 theory.lambda=5")
	plane := gaugeTrial("SU(3)", 6, 16, 16)
	for name, tr := range map[string]trial{
		"heatbath 4D":       gaugeTrial("SU(3)", 5.7, 8, 8, 8, 8).by("heatbath", 200).with("sample.chains=1"),
		"heatbath alone":    plane.by("heatbath", 16384).with("sample.overrelax=0"),
		"heatbath U(1)":     gaugeTrial("U(1)", 1, 16, 16).by("heatbath", 32768),
		"flux":              gaugeTrial("U(1)", 2, 8, 8, 8).by("heatbath", 16384).with("sample.overrelax=0"),
		"rectangles":        gaugeTrial("SU(3)", 3, 4, 4, 4).by("heatbath", 2048).with("theory.action=iwasaki"),
		"hmc":               plane.by("hmc", 8192),
		"hmc phi4":          phi4.by("hmc", 16384),
		"metropolis":        gaugeTrial("U(2)", 3, 6, 6, 6).by("metropolis", 8192),
		"metropolis phi4":   phi4.by("metropolis", 32768),
		"no flow":           plane.by("flow", 32768).with("flow.kind=none"),
		"continuous flow":   gaugeTrial("SU(3)", 3, 8, 8).by("flow", 16384).with("flow.order=0"),
		"coupling flow":     plane.by("flow", 4096).with("sample.model=su3-beta6"),
		"plain reweighting": plane.by("flow", 8192).with("flow.kind=none prior.beta=5.9 prior.stages=1"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				seconds := tr.with("sample.thermalize=30").run(b).Seconds
				b.ReportMetric(100*seconds.Measure/seconds.Sample, "%")
			}
		})
	}
}
