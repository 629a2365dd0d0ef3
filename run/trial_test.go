package run_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/run"
)

// A trial is a job, given as the arguments of --set, and the machine that runs it. Its ranks are goroutines.
type trial struct {
	sets           []string
	ranks, threads int
	kernels        string
	// file is the job file, if the job does not start from an empty one.
	file string
}

func newTrial(sets ...string) trial { return trial{ranks: 1, threads: 1}.with("seed=1").with(sets...) }

// with adds settings. One argument may hold several, between spaces.
func (tr trial) with(sets ...string) trial {
	tr.sets = slices.Concat(tr.sets, strings.Fields(strings.Join(sets, " ")))
	return tr
}

func (tr trial) on(ranks, threads int) trial {
	tr.ranks, tr.threads = ranks, threads
	return tr
}

type trialProgress struct{}

func (trialProgress) Note(string, ...any)    {}
func (trialProgress) Stage(string, int, int) {}
func (trialProgress) Advance(int)            {}

// A trialResult is a finished run and its folder.
type trialResult struct {
	*analysis.Summary
	t   testing.TB
	dir string
}

func (tr trial) run(t testing.TB) trialResult {
	t.Helper()
	r := trialResult{t: t, dir: t.TempDir()}
	sets := append(slices.Clip(tr.sets), "output.dir="+strconv.Quote(r.dir))
	err := commtest.Local(tr.ranks, func(world comm.Comm) error {
		m, err := run.NewMachine(world, tr.threads, tr.ranks, tr.kernels)
		if err != nil {
			return err
		}
		job, err := params.Parse("trial.toml", nil, sets)
		if tr.file != "" {
			job, err = m.Load(tr.file, sets)
		}
		if err != nil {
			return err
		}
		summary, err := m.Run(job, run.Options{Train: true, Sample: true, Progress: trialProgress{}})
		if world.Rank() == 0 {
			r.Summary = summary
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v: %v", tr, err)
	}
	return r
}

func (r trialResult) path(name string) string { return filepath.Join(r.dir, name) }

func (r trialResult) read(name string) string {
	r.t.Helper()
	text, err := os.ReadFile(r.path(name))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(text)
}

// value is a reliable estimate, of an observable or of log_z.
func (r trialResult) value(name string) (mean, err float64) {
	r.t.Helper()
	result := r.LogZ
	if o := r.Observables.Find(name); o != nil {
		result = &o.Result
	} else if name != "log_z" || result == nil {
		r.t.Fatalf("the run has no %s", name)
	}
	if result.Error == nil {
		r.t.Fatalf("%s is unreliable: %s", name, result.Unreliable)
	}
	return *result.Mean, *result.Error
}

// agrees checks an estimate against a value with the given error, to four standard errors.
func (r trialResult) agrees(name string, want, wantError float64) {
	r.t.Helper()
	mean, err := r.value(name)
	pull := (mean - want) / math.Hypot(err, wantError)
	report := r.t.Logf
	if !(math.Abs(pull) <= 4) {
		report = r.t.Errorf
	}
	report("%s: %s = %.8g ± %.2g against %.8g, pull %+.1f", r.Method, name, mean, err, want, pull)
}

func (r trialResult) agreesWith(other trialResult, names ...string) {
	r.t.Helper()
	for _, name := range names {
		mean, err := other.value(name)
		r.agrees(name, mean, err)
	}
}

// agreesWithExact checks against the values that the run itself has computed.
func (r trialResult) agreesWithExact(names ...string) {
	r.t.Helper()
	for _, name := range names {
		exact, known := r.Exact[name]
		if !known {
			r.t.Fatalf("%s has no exact value", name)
		}
		r.agrees(name, exact, 0)
	}
}

// hasNoErrors checks that all estimates are unreliable, for reasons that contain the text.
func (r trialResult) hasNoErrors(text string) {
	r.t.Helper()
	for _, o := range r.Observables {
		if o.Error != nil || !strings.Contains(o.Unreliable, text) || o.Reweighted != nil && o.Reweighted.Error != nil {
			r.t.Errorf("%s has the error %v and the reason %q, want %q", o.Name, o.Error, o.Unreliable, text)
		}
	}
}

func gaugeTrial(group any, beta float64, size ...int) trial {
	extents := strings.ReplaceAll(fmt.Sprint(size), " ", ",")
	return newTrial(fmt.Sprintf("theory.group=%v theory.beta=%v lattice.size=%s output.configs=none", group, beta, extents))
}

func (tr trial) by(method string, count int) trial {
	return tr.with(fmt.Sprintf("sample.method=%s sample.count=%d", method, count))
}
