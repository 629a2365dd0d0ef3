package params

import (
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// checkRoundTrip reads a job back from its run folder.
func checkRoundTrip(t rapid.TB, job *Job) {
	text := job.Marshal()
	stored, err := Parse(filepath.Join(job.Output.Dir, "job.toml"), text, nil)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	if err := job.Diff(stored); err != nil || stored.Notes != nil {
		t.Fatalf("%v, notes %q in\n%s", err, stored.Notes, text)
	}
	stored.File, stored.Notes, stored.defaultChains = job.File, job.Notes, job.defaultChains
	if !reflect.DeepEqual(stored, job) {
		t.Fatalf("got  %+v\nwant %+v", stored, job)
	}
}

func TestMarshalParsesBack(t *testing.T) {
	options := strings.Fields(`seed=0 seed=-7 theory.action=symanzik theory.group=su2 theory.beta=1e6 theory.m2=1e-300
		flow.kind=none flow.order=0 flow.time_terms=3 flow.integrator=cg3 flow.steps=6
		train.method=none train.minutes=0.1 train.size=[6,6] train.batch=64 train.iterations=2
		sample.method=flow sample.method=hmc sample.method=heatbath sample.method=metropolis sample.count=5
		sample.chains=2 sample.thermalize=0 sample.start=hot sample.overrelax=0 sample.trajectory=2
		sample.md_steps=7 sample.md_integrator=leapfrog sample.step_size=0.3
		measure.wilson_loops=[] measure.wilson_loops=[[3,1]] measure.flow_time=auto measure.flow_time=4
		measure.flow_step=0.01 measure.every=3 output.configs=npy output.configs=none output.compress=true
		output.precision=32 output.every=1 output.checkpoint_seconds=0.5 parallel.grid=[2,1] parallel.grid=[1,1,2,2]
		theory.coefficients=[0.17,-0.65,1] flow.kind=coupling flow.mask=sweep flow.layers=2 flow.hidden=[8,8] flow.knots=4
		flow.polyakov=true flow.terms=9 flow.loops=['a"b','c'] flow.time=spline train.method=adam train.method=gauss-newton
		train.learning_rate=1e-3 train.init=luscher train.init=a.lfm sample.model=Su3 parallel.device=cuda
		prior.beta=0 prior.beta=5 prior.configs=c prior.stages=1 prior.stages=3 prior.ess=0.3 prior.gain=1.5`)
	anySet := rapid.Custom(func(t *rapid.T) string {
		switch rapid.IntRange(0, 9).Draw(t, "kind") {
		case 8:
			key := rapid.SampledFrom([]string{"sample.model", "sample.start", "output.dir"}).Draw(t, "key")
			return key + "=" + literal(rapid.String().Draw(t, "path")+"\"\n[x]\\")
		case 9:
			return "theory.beta=" + literal(rapid.Float64Range(0, MaxCoupling).Draw(t, "beta"))
		}
		return rapid.SampledFrom(options).Draw(t, "option")
	})
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(rapid.SampledFrom([]string{flowJob, phi4Job, job4D, matrixJob, flowJob + "[prior]\nbeta = 5"}).Draw(t, "job"))
		var sets []string
		for _, set := range rapid.SliceOfN(anySet, 10, 20).Draw(t, "sets") {
			if job, err := Parse("a.toml", text, append(sets, set)); err == nil {
				sets = append(sets, set)
				checkRoundTrip(t, job)
			}
		}
	})
}

func TestDiff(t *testing.T) {
	const tuned = "seed=5 flow.steps=6 train.size=[6,6] train.batch=99 sample.thermalize=10"
	for _, c := range []struct{ text, stored, again, key string }{
		{flowJob, tuned, "", ""},
		{flowJob, tuned, "seed=5 sample.count=9 train.minutes=1 output.dir=b output.checkpoint_seconds=1 parallel.grid=[2,2]", ""},
		{flowJob, tuned, "seed=0", "seed"},
		{flowJob, tuned, "theory.beta=6.000000000000001 flow.steps=7", "theory.beta"},
		{flowJob, tuned, "flow.steps=7", "flow.steps"},
		{flowJob, tuned, "sample.method=hmc", "sample.method"},
		{flowJob, tuned, "sample.model=m.lfm", "sample.model"},
		{flowJob, tuned, "measure.wilson_loops=[]", "measure.wilson_loops"},
		{flowJob, "train.method=none", "", "train.method"},
		{phi4Job, "sample.md_steps=4 sample.count=2", "sample.count=100", ""},
		{phi4Job, "sample.count=2", "sample.chains=8", "sample.chains"},
		{phi4Job, "sample.chains=16", "", "sample.chains"},
		{phi4Job, "sample.method=flow flow.mask=fourier flow.layers=2 flow.hidden=[4] flow.knots=5 train.learning_rate=0.1", "sample.method=flow", ""},
		{matrixJob, "", "theory.coefficients=[1,0.5]", "theory.coefficients"},
		{flowJob, "flow.terms=9", "", "flow.terms"},
		{flowJob, "flow.kind=coupling flow.mask=stripes flow.polyakov=true train.init=m.lfm", "flow.kind=coupling train.init=m.lfm", ""},
		{flowJob, "flow.kind=coupling flow.mask=stripes flow.polyakov=true", "flow.kind=coupling", "flow.polyakov"},
		{flowJob, "train.init=luscher", "", "train.init"},
		{flowJob, "train.method=adam", "parallel.device=cuda", "train.method"},
		{flowJob, "prior.beta=5", "", "prior.beta"},
		{flowJob, "prior.beta=5 prior.configs=c prior.stages=1 sample.count=9", "prior.beta=5 prior.configs=c", ""},
		{job4D, "", "output.every=5", "output.every"},
	} {
		job, stored := parse(t, c.text, c.again), parse(t, c.text, c.stored)
		key := ""
		if err := job.Diff(stored); err != nil {
			refusal, _ := errors.AsType[*Error](err)
			key = refusal.Key
		}
		if key != c.key {
			t.Errorf("%q after %q differs in %q, want %q", c.again, c.stored, key, c.key)
		}
		equal(t, job, parse(t, c.text, c.again))
	}
}

func TestInherit(t *testing.T) {
	const tuned = "seed=0 sample.thermalize=30 sample.md_steps=4"
	job := parse(t, phi4Job, "sample.count=100")
	job.Inherit(parse(t, phi4Job, tuned+" sample.count=2 parallel.grid=[2,1]"))
	equal(t, string(job.Marshal()), string(parse(t, phi4Job, tuned+" sample.count=100 sample.chains=2").Marshal()))
}

func FuzzParse(f *testing.F) {
	f.Add(flowJob, "measure.wilson_loops=[[1,2]]")
	f.Add(phi4Job, "sample.start=a/b")
	f.Add(matrixJob, "theory.coefficients=[1,2]")
	f.Add(job4D, "parallel.grid=[1,1,2,2]")
	f.Fuzz(func(t *testing.T, text, set string) {
		job, err := Parse("a.toml", []byte(text), []string{set})
		if err != nil {
			if !errors.As(err, new(*Error)) || strings.ContainsAny(err.Error(), "\r\n") {
				t.Fatalf("not a one-line *Error: %q", err)
			}
			return
		}
		if len(text)+len(set) < MaxNesting/2 { // job.toml is longer, and has the same limits
			checkRoundTrip(t, job)
		}
	})
}
