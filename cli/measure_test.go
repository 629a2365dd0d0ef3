package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/measure/results"
	"latflow/params"
	"latflow/run"
)

// A run's configurations show its trapped flux after they have left its folder, too.
func TestFilesWithTrappedFluxHaveNoErrorBar(t *testing.T) {
	a := &app{Machine: must.Have(run.NewMachine(comm.Self(), 1, 1, "")), stdout: io.Discard, progress: newProgress(io.Discard)}
	for seed := range 16 {
		dir := t.TempDir()
		job := must.Have(params.Parse("hot.toml", fmt.Appendf(nil, `
			seed = %d
			lattice.size = [6, 6, 6, 2]
			theory = {group = "U(1)", beta = 5}
			sample = {method = "heatbath", count = 500, chains = 1, overrelax = 1, thermalize = 100, start = "hot"}
			output = {configs = "npy", dir = %q}`, seed, filepath.Join(dir, "run")), nil))
		if !strings.Contains(must.Have(a.Run(job, run.Options{Sample: true})).Observables.Find("plaquette").Unreliable, "flux") {
			continue
		}
		if err := os.Rename(filepath.Join(dir, "run", "configs"), filepath.Join(dir, "moved")); err != nil {
			t.Fatal(err)
		}
		command := measureCommand{Files: must.Have(filepath.Glob(dir + "/moved/*")), Out: filepath.Join(dir, "measured")}
		if err := command.Run(a); err != nil {
			t.Fatal(err)
		}
		if p := must.Have(results.Read(command.Out)).Observables.Find("plaquette"); p.Error != nil || !strings.Contains(p.Unreliable, "flux") {
			t.Errorf("the files give the plaquette %v", &p.Result)
		}
		return
	}
	t.Error("no hot start has trapped any flux")
}
