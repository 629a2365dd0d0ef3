package e2e

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"latflow/measure/analysis"
	"latflow/measure/results"
)

// A release is a copy of the folders that a released commit wrote: see testdata/released/README.md.
type release struct {
	*testing.T
	dir string
}

// eachReleased checks the folders whose names match a pattern and that hold the given files, each in a copy of its release.
func eachReleased(t *testing.T, pattern string, holding []string, check func(r release, name string)) {
	dirs, err := filepath.Glob("testdata/released/*/" + pattern)
	succeed(t, err)
	for _, name := range holding {
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err != nil })
	}
	if len(dirs) == 0 {
		t.Fatalf("no release has a folder %s with %v", pattern, holding)
	}
	for _, dir := range dirs {
		t.Run(strings.TrimPrefix(dir, "testdata/released/"), func(t *testing.T) {
			t.Parallel()
			r := release{t, t.TempDir()}
			succeed(t, os.CopyFS(r.dir, os.DirFS(filepath.Dir(dir))))
			check(r, filepath.Base(dir))
		})
	}
}

// latflow must succeed, and print the text.
func (r release) latflow(text string, args ...string) {
	r.Helper()
	cmd := latflowCommand(r.T, 1, args...)
	cmd.Dir = r.dir
	background(r.T, cmd).ends(0, text)
}

func (r release) summary(name string) *analysis.Summary {
	summary, err := results.Read(filepath.Join(r.dir, name))
	succeed(r.T, err)
	return summary
}

// results returns the tables, models and configurations in a folder.
func (r release) results(name string) map[string]string {
	files := map[string]string{}
	succeed(r.T, filepath.WalkDir(filepath.Join(r.dir, name), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (filepath.Base(filepath.Dir(path)) == "configs" || slices.Contains([]string{"history.csv", "wilson_flow.csv", "train.csv", "model.lfm"}, entry.Name())) {
			files[path] = textOf(path)
		}
		return err
	}))
	return files
}

// keeps expects the files as they were, but for further rows of tables.
func (r release) keeps(before map[string]string) {
	r.Helper()
	for path, old := range before {
		if now := textOf(path); !strings.HasPrefix(now, old) || now != old && filepath.Ext(path) != ".csv" {
			r.Errorf("%s has changed", path)
		}
	}
}

// redrawsPlots expects that no stored plot was taken for the user's, and passed over.
func (r release) redrawsPlots(name string) {
	if beside, _ := filepath.Glob(filepath.Join(r.dir, name, "plots", "*.2.svg")); beside != nil {
		r.Errorf("%v stand beside the plots that they should replace", beside)
	}
}

// holds expects a finished run of so many steps.
func (r release) holds(name string, steps int) {
	r.Helper()
	rows := strings.Count(textOf(filepath.Join(r.dir, name, "history.csv")), "\n") - 1
	if samples := r.summary(name).Samples; samples != steps || rows != steps {
		r.Errorf("%s has %d samples and %d rows, want %d", name, samples, rows, steps)
	}
}

// analysesAsStored compares the means of the history. Those of the Wilson flow depend on the time that the analysis chooses.
func (r release) analysesAsStored(name string) {
	stored := r.summary(name)
	r.latflow("", "analyze", name)
	now := r.summary(name)
	same := func(what string, want, got *analysis.Result) {
		if want != nil && want.Mean != nil && (got == nil || got.Mean == nil || math.Abs(*got.Mean-*want.Mean) > 1e-12*max(1, math.Abs(*want.Mean))) {
			r.Errorf("%s no longer has the mean %v", what, *want.Mean)
		}
	}
	same("log Z", stored.LogZ, now.LogZ)
	for _, want := range stored.Observables {
		switch got := now.Observables.Find(want.Name); {
		case want.Samples != 0:
		case got == nil:
			r.Errorf("%s is gone", want.Name)
		default:
			same(want.Name, &want.Result, &got.Result)
			same("the reweighted "+want.Name, want.Reweighted, got.Reweighted)
		}
	}
}

func TestReleasedRunsAreAnalysedAndExtended(t *testing.T) {
	eachReleased(t, "*", []string{"summary.json"}, func(r release, name string) {
		words := []string{"run", name + ".toml", "--out", name}
		before, steps := r.results(name), r.summary(name).Samples
		r.analysesAsStored(name)
		r.redrawsPlots(name)
		if name != "measured" {
			r.latflow("holds the finished run", words...)
			r.latflow(fmt.Sprintf("resuming after %d of", steps), append(words, "--set", fmt.Sprint("sample.count=", steps+2))...)
			r.holds(name, steps+2)
		}
		r.keeps(before)
	})
}

func TestReleasedRunsResume(t *testing.T) {
	eachReleased(t, "*-in-*", nil, func(r release, name string) {
		job, _, _ := strings.Cut(name, "-in-")
		before, steps := r.results(name), r.summary(job).Samples
		if job == "heatbath" {
			job = "scan"
		}
		r.latflow("", "run", job+".toml", "--out", name)
		r.holds(name, steps)
		r.keeps(before)
	})
}

// A scan's second run started from its first, under another path. Cut back to its job, it needs that start again.
func TestReleasedScansAreExtended(t *testing.T) {
	eachReleased(t, "*", []string{"scan.json"}, func(r release, name string) {
		scan, err := results.ReadScan(filepath.Join(r.dir, name))
		succeed(r.T, err)
		words := []string{"scan", "scan.toml", "--out", name}
		if name == "flow-scan" {
			words = []string{"scan", "luscher.toml", "--out", name, "--set", "output.configs=none"}
		}
		first, second, steps := scan.Points[0], scan.Points[1], scan.Points[0].Summary.Samples
		both := "--over=theory.beta=" + first.Value + "," + second.Value
		before := r.results(name)
		r.latflow("holds the finished run", append(words, both)...)
		r.latflow("resuming after", append(words, both+",2.5", "--set", fmt.Sprint("sample.count=", steps+2))...)
		for _, folder := range []string{first.Folder, second.Folder, "beta_2.5"} {
			r.holds(filepath.Join(name, folder), steps+2)
		}
		if rows := strings.Count(textOf(filepath.Join(r.dir, name, "scan.csv")), "\n") - 1; rows != 3 {
			r.Errorf("scan.csv has %d rows", rows)
		}
		r.keeps(before)
		r.redrawsPlots(name)

		for _, file := range []string{"checkpoint.lfc", "history.csv", "summary.json", "model.lfm"} {
			succeed(r.T, os.RemoveAll(filepath.Join(r.dir, name, second.Folder, file)))
		}
		r.latflow("", append(words, both)...)
		r.holds(filepath.Join(name, second.Folder), steps)
	})
}

// npyNumbers returns the reals in a NumPy file of version 1.
func npyNumbers(t *testing.T, path string) []float64 {
	const lengthAt = 8
	file, err := os.ReadFile(path)
	succeed(t, err)
	data := file[lengthAt+2+int(binary.LittleEndian.Uint16(file[lengthAt:])):]
	numbers := make([]float64, len(data)/8)
	_, err = binary.Decode(data, binary.LittleEndian, numbers)
	succeed(t, err)
	return numbers
}

func TestReleasedFlowsReplay(t *testing.T) {
	eachReleased(t, "*", []string{"model.lfm", "configs/0000000000.npy"}, func(r release, name string) {
		stored, err := filepath.Glob(filepath.Join(r.dir, name, "configs", "*.npy"))
		succeed(r.T, err)
		for _, path := range stored {
			index, err := strconv.Atoi(strings.TrimSuffix(filepath.Base(path), ".npy"))
			succeed(r.T, err)
			again := filepath.Join(r.dir, filepath.Base(path))
			r.latflow("", "replay", name, "--index", strconv.Itoa(index), again)
			// Other kernels round otherwise.
			if !slices.EqualFunc(npyNumbers(r.T, path), npyNumbers(r.T, again), func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
				r.Errorf("step %d is another configuration", index)
			}
		}
	})
}
