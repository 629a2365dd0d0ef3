//go:build validate

package run_test

import (
	"math"
	"path/filepath"
	"runtime"
	"testing"

	"latflow/internal/testkit/reference"
)

func (tr trial) onAllCores() trial { return tr.on(1, runtime.GOMAXPROCS(0)) }

// From β = 5 on 16², a local update of U(1) changes Q too rarely for a run of this length. It must then say so.
func TestValidateEveryTorus(t *testing.T) {
	for _, torus := range reference.Tori() {
		for _, method := range []string{"heatbath", "hmc"} {
			t.Run(torus.String()+"/"+method, func(t *testing.T) {
				count := 4096
				if torus.Group.N == 1 && torus.Beta >= 3 {
					count = 65536
				}
				r := torusTrial(torus).by(method, count).with("sample.overrelax=1").onAllCores().run(t)
				if reason := r.Observables.Find("plaquette").Unreliable; reason != "" && torus.Group.N == 1 && torus.Beta >= 5 {
					t.Log(reason)
					r.hasNoErrors("Q is frozen")
					return
				}
				r.agreesWithTorus(torus)
			})
		}
	}
}

func TestValidateMainJob(t *testing.T) {
	for _, name := range []string{"SU(3)_beta6_16x16", "U(1)_beta1_16x16", "SU(2)_beta2.7_16x16", "SU(4)_beta10_8x8"} {
		t.Run(name, func(t *testing.T) {
			torus := referenceTorus(t, name)
			tr := torusTrial(torus).onAllCores()
			tr.file = "../jobs/su3-luscher.toml"
			r := tr.run(t)
			r.agreesWithTorus(torus)
			r.agrees("log_z", torus.LogZ, 0)
			_, err := r.value("log_z")
			if t.Logf("ESS %.3f", *r.ESS); torus.Group.N == 3 && (*r.ESS < 0.72 || err >= 0.02) {
				t.Errorf("ESS is %g, and the error of log_z %g", *r.ESS, err)
			}
		})
	}
}

func (r trialResult) hasPlaquette(want, err float64) {
	r.t.Helper()
	r.t.Logf("acceptance %.2f, tuned %v, thermalisation %+v, tau_int %.1f", *r.Acceptance, r.Tuned, r.Thermalization, *r.Observables.Find("plaquette").TauInt)
	r.agrees("plaquette", want, err)
}

// Tuning and thermalisation are automatic here, from a cold start.
func TestValidatePlaquetteOfSU2(t *testing.T) {
	base := gaugeTrial("SU(2)", 2.2986, 12, 12, 12, 16).onAllCores()
	for name, tr := range map[string]trial{"heatbath": base.by("heatbath", 600), "hmc": base.by("hmc", 600).with("sample.trajectory=2")} {
		t.Run(name, func(t *testing.T) { tr.run(t).hasPlaquette(0.6018259, 4.6e-6) })
	}
}

// HMC starts from the first configuration that the heatbath keeps.
func TestValidatePlaquetteOfSU3(t *testing.T) {
	base := gaugeTrial("SU(3)", 6, 16, 16, 16, 16).onAllCores()
	heatbath := base.by("heatbath", 600).with("sample.thermalize=100 sample.overrelax=2 output.configs=nersc output.every=600").run(t)
	files, _ := filepath.Glob(heatbath.path("configs/*"))
	t.Run("heatbath", func(t *testing.T) { trialResult{heatbath.Summary, t, heatbath.dir}.hasPlaquette(0.593678, 24e-6) })
	t.Run("hmc", func(t *testing.T) {
		base.by("hmc", 600).with("sample.trajectory=1.5 sample.md_steps=6 sample.thermalize=10 sample.start="+files[0]).run(t).hasPlaquette(0.593678, 24e-6)
	})
}

// The published value is 2.7854(62), on a large lattice.
func TestValidateFlowScale(t *testing.T) {
	r := gaugeTrial("SU(3)", 5.96, 16, 16, 16, 16).by("heatbath", 600).onAllCores().
		with("sample.thermalize=100 sample.overrelax=3 measure.flow_time=3.2 measure.flow_step=0.1 measure.every=15").run(t)
	t0 := r.Observables.Find("t0")
	if t0.Mean == nil {
		t.Fatal(t0.Unreliable)
	}
	if t0.Error != nil {
		t.Logf("error %.3f", *t0.Error)
	}
	if t.Logf("t0 = %.4f from %d configurations, tau_int %.1f %s", *t0.Mean, t0.Samples, *t0.TauInt, t0.Unreliable); math.Abs(*t0.Mean/2.7854-1) > 0.03 {
		t.Error("that is over 3% from 2.7854")
	}
}
