package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latflow/measure/analysis"
	"latflow/measure/results"
)

// savedFiles runs a job, and returns its summary and its configurations.
func savedFiles(t *testing.T, job string) (*analysis.Summary, []string) {
	dir := t.TempDir()
	succeed(t, os.WriteFile(filepath.Join(dir, "job.toml"), []byte("seed = 1\n"+job), 0o666))
	launch(t, 1, "run", filepath.Join(dir, "job.toml"), "--out", filepath.Join(dir, "run")).ends(0, "plaquette")
	summary, err := results.Read(filepath.Join(dir, "run"))
	succeed(t, err)
	paths, err := filepath.Glob(filepath.Join(dir, "run", "configs", "*"))
	succeed(t, err)
	return summary, paths
}

// copies puts files in a new folder, under the names that a format gives their places.
func copies(t *testing.T, paths []string, format string, place func(i int) int) (copied []string) {
	dir := t.TempDir()
	for i, path := range paths {
		copied = append(copied, filepath.Join(dir, fmt.Sprintf(format, place(i))))
		succeed(t, os.WriteFile(copied[i], []byte(textOf(path)), 0o666))
	}
	return copied
}

func inPlace(i int) int { return i }

// measureEnsemble expects a status and a text, and returns the summary if there is one.
func measureEnsemble(t *testing.T, status int, text string, paths ...string) *analysis.Summary {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "measured")
	launch(t, 1, append([]string{"measure", "--out", dir}, paths...)...).ends(status, text)
	summary, _ := results.Read(dir)
	return summary
}

func sameError(t *testing.T, got, want *analysis.Summary) {
	t.Helper()
	g, w := got.Observables.Find("plaquette"), want.Observables.Find("plaquette")
	if got.Chains != want.Chains || (g.Error == nil) != (w.Error == nil) || g.Error != nil && math.Abs(*g.Error / *w.Error - 1) > 1e-6 {
		t.Errorf("%d chains give %+v, and the run's %d give %+v", got.Chains, g.Result, want.Chains, w.Result)
	}
}

func TestCopiesOfAlternatingChainsKeepTheirErrors(t *testing.T) {
	t.Parallel()
	want, paths := savedFiles(t, `lattice.size = [4, 4]
		theory = {group = "SU(3)", beta = 6}
		sample = {method = "metropolis", chains = 8, count = 480}
		output = {configs = "npy", every = 1}`)
	renamed := copies(t, paths, "cfg.%d", inPlace)
	sameError(t, measureEnsemble(t, 0, "480 samples", renamed...), want)
	prior, _ := savedFiles(t, `lattice.size = [4, 4]
		theory = {group = "SU(3)", beta = 6.05}
		flow.kind = "none"
		prior = {beta = 6, stages = 1, configs = "`+filepath.Dir(renamed[0])+`"}`)
	if prior.Chains != 8 {
		t.Errorf("as a prior, the copies are %d chains", prior.Chains)
	}
	measureEnsemble(t, 0, "may alternate between chains", copies(t, paths[:64], "%010d.npy", inPlace)...)

	// A second copy of files, in another folder or under other numbers.
	measureEnsemble(t, 2, "hold the same configuration", append(copies(t, paths[:9], "%010d.npy", inPlace), paths[:9]...)...)
	measureEnsemble(t, 2, "hold the same configuration", append(copies(t, paths[:9], "cfg.%d", func(i int) int { return 500 + i }), renamed[:20]...)...)
}

func TestRejectedStepsOfOneChainCount(t *testing.T) {
	t.Parallel()
	want, paths := savedFiles(t, `lattice.size = [4, 4]
		theory = {group = "SU(2)", beta = 1.5}
		flow = {order = 0, steps = 2}
		train.method = "none"
		sample.count = 60
		output = {configs = "npy", every = 1}`)
	if *want.Acceptance > 0.95 {
		t.Fatal("too few steps were rejected")
	}
	if got := measureEnsemble(t, 0, "60 samples in 1 chain", copies(t, paths, "%010d.npy", inPlace)...); got.Fault != "" {
		t.Error(got.Fault)
	}
}

func TestHeadersOrderRenamedFiles(t *testing.T) {
	t.Parallel()
	const job = `lattice.size = [2, 2, 2, 2]
		theory = {group = "SU(3)", beta = 5}
		sample = {method = "heatbath", chains = 3, count = 24, thermalize = 2}
		output = {configs = "nersc", every = 2}`
	want, paths := savedFiles(t, job)
	shuffled := copies(t, paths, "c%d", func(i int) int { return i * 5 % len(paths) })
	launch(t, 1, "convert", paths[4], shuffled[4], "--format", "ildg", "--force").ends(0, "wrote")
	if got := measureEnsemble(t, 0, "12 samples in 3 chains", shuffled...); got.Theory != want.Theory {
		t.Errorf("the copies are of %s", got.Theory)
	}
	_, everyStep := savedFiles(t, strings.Replace(job, "every = 2", "every = 1", 1))
	measureEnsemble(t, 0, "6 samples in 3 chains", copies(t, everyStep[:6], "c%d", inPlace)...)
	_, others := savedFiles(t, strings.Replace(job, "beta = 5", "beta = 4", 1))
	measureEnsemble(t, 2, "different theories", shuffled[0], copies(t, others, "c%d", inPlace)[0])

	_, weighted := savedFiles(t, strings.Replace(job, `method = "heatbath", `, "", 1)+"\nprior = {beta = 4.9, stages = 1}\nflow.kind = 'none'")
	measureEnsemble(t, 2, "has a weight", copies(t, weighted[:2], "c%d", inPlace)...)
}

func TestBareLinksTakeTheExtentsOfTheJob(t *testing.T) {
	t.Parallel()
	const job = "lattice.size = [2, 2, 2, 4]\ntheory = {group = 'SU(3)', beta = 5}\n"
	_, paths := savedFiles(t, job+"sample = {method = 'heatbath', chains = 1, count = 1, thermalize = 20}\noutput.configs = 'ildg'")
	// Records of unknown types are skipped.
	bare := filepath.Join(t.TempDir(), "bare")
	succeed(t, os.WriteFile(bare, []byte(strings.NewReplacer("ildg-format", "skip-format", "scidac-private", "hidden-private").Replace(textOf(paths[0]))), 0o666))
	launch(t, 1, "verify", bare).ends(1, "give --size")
	launch(t, 1, "verify", bare, "--size", "2,2,2,4").ends(0, "SU(3) on 2×2×2×4")
	savedFiles(t, job+"output.configs = 'none'\nsample = {method = 'heatbath', count = 1, thermalize = 0, start = '"+bare+"'}")
	savedFiles(t, strings.Replace(job, "5", "5.1", 1)+"output.configs = 'none'\nflow.kind = 'none'\nprior = {beta = 5, stages = 1, configs = '"+filepath.Dir(bare)+"'}")
}
