package anneal_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/internal/testkit/jobtest"
	"latflow/internal/testkit/rig"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/luscher"
	"latflow/machine"
	"latflow/measure"
	"latflow/measure/results"
	"latflow/measure/stats"
	"latflow/params"
	"latflow/run"
	"latflow/sampler"
	"latflow/sampler/anneal"
)

// host never stops.
type host struct{}

func (host) Note(string, ...any)    {}
func (host) Stage(string, int, int) {}
func (host) Advance(int)            {}
func (host) Team(w action.Workload) (*action.Team, error) {
	return must.Have(machine.New(comm.Self(), 2, 1, "")).Team(w)
}
func (host) Halted() bool               { return false }
func (host) Fits(string, float64) error { return nil }

func (host) MayGoOn() error { return nil }

const ladder = "lattice.size=[4,4] theory.group=su2 theory.beta=3 prior.beta=2 sample.count=2048 "

// withFlow is the leading order of Lüscher's expansion, which suits no ladder well but is as exact as any flow.
func withFlow(order int) *anneal.Flow {
	basis := must.Have(action.Algebra(2, rig.SU(2)).Luscher(order))
	return &anneal.Flow{Flow: must.Have(luscher.Compile(must.Have(luscher.Expansion(basis, 0.5, 2))))}
}

// agrees draws the job's samples, and compares their weights with the exact ratio of Z.
func agrees(t *testing.T, job *params.Job, m *anneal.Method) {
	t.Helper()
	var saved runfolder.Checkpoint
	results.DescribeJob(&saved.Facts, job)
	if err := m.Calibrate(host{}, &saved); err != nil {
		t.Fatal(err)
	}
	s := m.Bind(jobtest.Team(t, m.Workload()))
	for warm := false; !warm; {
		warm = must.Have(s.Warm())
	}
	history := table.New(s.Columns().Names...)
	for history.Len() < job.Sample.Count {
		for _, row := range must.Have(s.Next(job.Sample.Count - history.Len())) {
			history.Append(row...)
		}
	}
	logW := must.Have(measure.SortIntoChains(history)).Series(history.Names[s.Columns().LogWeight])
	got, want := stats.Mean(stats.NewWeights(logW).LogZ()), *saved.Facts.ExactLogZ
	if !(math.Abs(got.Mean-want) < 4*got.Error && got.Error < 0.01*want) || len(s.Blocks()) > m.Held() {
		t.Errorf("log Z = %g ± %g against %g, by %+v and %+v", got.Mean, got.Error, want, job.Prior, job.Flow)
	}
}

func TestWeightsGiveTheRatioOfZ(t *testing.T) {
	for keys, flow := range map[string]*anneal.Flow{"flow.kind=none": nil, "flow.order=0 prior.stages=4": withFlow(0), "flow.order=1 prior.stages=3": withFlow(1)} {
		t.Run(keys, func(t *testing.T) {
			job := jobtest.Parse(ladder + keys)
			agrees(t, job, must.Have(anneal.New(job, flow, new(anneal.Files), comm.Self(), 1)))
		})
	}
}

func TestFilesServeOnlyAtTheirOwnCoupling(t *testing.T) {
	dir, m := t.TempDir(), must.Have(run.NewMachine(comm.Self(), 1, 1, ""))
	must.Have(m.Run(jobtest.Parse("lattice.size=[4,4] theory.group=su2 theory.beta=2 sample.method=heatbath sample.count=512 output.configs=npy output.every=1 output.dir="+dir), run.Options{Sample: true}))
	moved := filepath.Join(t.TempDir(), "moved") // so that nothing but the links tells their coupling
	if err := os.Rename(filepath.Join(dir, "configs"), moved); err != nil {
		t.Fatal(err)
	}
	admit := func(keys string) (*params.Job, *anneal.Method, error) {
		job := jobtest.Parse(ladder + "flow.kind=none sample.count=512 prior.configs=" + moved + " " + keys)
		method := must.Have(anneal.New(job, nil, must.Have(anneal.ListFiles(job, m.World)), m.World, 1))
		reader := m.NewReader(config.Hints{})
		defer reader.Close()
		return job, method, method.Admit(sampler.Inputs{Progress: host{}, Reader: reader, Stop: func() bool { return false }})
	}
	job, method, err := admit("")
	if err != nil {
		t.Fatal(err)
	}
	agrees(t, job, method)
	if _, _, err := admit("prior.beta=2.5"); err == nil || !strings.Contains(err.Error(), "prior.beta: is 2.5, but") {
		t.Errorf("another coupling gives the error %v", err)
	}
}

// The checkpoint vouches only for files that were read in their present folder.
func TestFilesOfAnotherFolderAreCheckedAnew(t *testing.T) {
	dir, m := t.TempDir(), must.Have(run.NewMachine(comm.Self(), 1, 1, ""))
	draw := func(name string, beta float64) string {
		keys := "lattice.size=[8,8] theory.group=su2 sample.method=heatbath sample.chains=1 sample.count=40 output.configs=npy output.every=1"
		must.Have(m.Run(jobtest.Parse(fmt.Sprint(keys, " theory.beta=", beta, " output.dir=", filepath.Join(dir, name))), run.Options{Sample: true}))
		return filepath.Join(dir, name, "configs")
	}
	good, cold, copied := draw("good", 2), draw("cold", 1000), filepath.Join(dir, "copied")
	const last = "/0000000039.npy"
	if err := errors.Join(os.CopyFS(copied, os.DirFS(good)), os.Rename(cold+last, copied+last)); err != nil {
		t.Fatal(err)
	}
	attempt := func(configs string, count int, deadline time.Time) error {
		keys := fmt.Sprint("lattice.size=[8,8] flow.kind=none prior.stages=4 prior.configs=", configs, " sample.count=", count, " output.dir=", filepath.Join(dir, "run"))
		_, err := m.Run(jobtest.Parse(ladder+keys), run.Options{Sample: true, Deadline: deadline})
		return err
	}
	if first, second := attempt(good, 40, time.Now()), attempt(copied, 16, time.Time{}); !errors.Is(first, run.ErrStopped) || second != nil {
		t.Fatal(first, second)
	}
	if err := attempt(copied, 40, time.Time{}); err == nil || !strings.Contains(err.Error(), "belongs to") {
		t.Errorf("a file of another coupling gives the error %v", err)
	}
}
