//go:build validate

package run_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestValidatePullsBetweenCouplings(t *testing.T) {
	base := gaugeTrial("SU(3)", 5, 4, 4).with("sample.count=1024 sample.overrelax=0")
	for name, c := range map[string]struct{ flow, protocol string }{
		"one stage":    {"flow.order=1", "prior.beta=4 prior.stages=1 flow.integrator=rk4 flow.steps=1"},
		"eight stages": {"flow.order=0", "prior.beta=3 prior.stages=8 flow.integrator=euler prior.gain=1"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := base.with(c.protocol)
			tr = tr.with("sample.model=" + tr.with(c.flow, quickFit).run(t).path("model.lfm"))
			pulls := map[string][]float64{}
			for seed := range 100 {
				r := tr.with(fmt.Sprint("seed=", 100+seed)).run(t)
				if r.LogZ.Error == nil {
					t.Logf("seed %d: %s", 100+seed, r.LogZ.Unreliable)
					continue
				}
				pulls["log_z"] = append(pulls["log_z"], pull(t, "log_z", r.LogZ))
				for _, name := range []string{"plaquette", "wilson_2x2"} {
					if o := r.Observables.Find(name); o.Difference.Error != nil {
						pulls[name] = append(pulls[name], pull(t, name, &o.Result))
						pulls[name+" difference"] = append(pulls[name+" difference"], pull(t, name, o.Difference))
					}
				}
			}
			for name, values := range pulls {
				mean, deviation := stat.MeanStdDev(values, nil)
				if t.Logf("%s: %d pulls, mean %+.2f, deviation %.2f", name, len(values), mean, deviation); len(values) < 95 || math.Abs(mean) > 0.4 || math.Abs(deviation-1) > 0.25 {
					t.Fail()
				}
			}
		})
	}
}

// d log Z/dβ is the plaquette times the number of plaquettes, which Simpson's rule integrates.
func TestValidateBetweenCouplingsIn4D(t *testing.T) {
	const from, to, plaquettes = 6.0, 6.1, 6 * 256
	at := func(beta float64) trial {
		return gaugeTrial("SU(3)", beta, 4, 4, 4, 4).with("sample.overrelax=1 sample.thermalize=200").onAllCores()
	}
	var direct trialResult
	var logZ, variance float64
	for i, weight := range []float64{1, 4, 1} {
		direct = at(from+float64(i)*(to-from)/2).by("heatbath", 4096).run(t)
		mean, err := direct.value("plaquette")
		weight *= plaquettes * (to - from) / 6
		logZ, variance = logZ+weight*mean, variance+weight*err*weight*err
	}
	for _, stages := range []string{"prior.stages=1 flow.order=1 sample.count=4096", "prior.stages=6 sample.count=2048"} {
		r := at(to).with(stages, "prior.beta=6 flow.time_terms=1 train.method=least-squares train.batch=64").run(t)
		r.agrees("log_z", logZ, math.Sqrt(variance))
		r.agreesWith(direct, "plaquette", "wilson_2x2")
	}
}

func TestValidateEveryMethodSuitsTheStages(t *testing.T) {
	base := gaugeTrial("SU(3)", 7.5, 8, 8).with("prior.beta=6 prior.stages=4 flow.order=1 sample.count=2048")
	for _, method := range []string{"auto", "least-squares", "gauss-newton", "adam"} {
		variance := *base.with("train.method=" + method).run(t).LogWeightVariance
		if t.Logf("%s: Var log w = %.3g", method, variance); variance > 0.11 {
			t.Errorf("%s is worse than least squares", method)
		}
	}
}
