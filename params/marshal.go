package params

import (
	"bytes"
	"fmt"

	"github.com/BurntSushi/toml"
)

// StoredHeader is the first line of a job that a run has stored.
const StoredHeader = "# A latflow job, with its defaults and chosen values filled in."

// Marshal returns the job.toml of the job's run folder: every key that
// applies and has a value. Its output.dir is ".", the folder that holds it, so
// parsed from there it is the same job even after the folder has moved.
func (j *Job) Marshal() []byte {
	var b bytes.Buffer
	b.WriteString(StoredHeader + "\n")
	values, current := j.values(), ""
	for _, key := range keys {
		value, ok := values[key]
		if !ok {
			continue
		}
		section, name := splitKey(key)
		if section != current {
			fmt.Fprintf(&b, "\n[%s]\n", section)
			current = section
		}
		fmt.Fprintf(&b, "%s = %s\n", name, value)
	}
	return b.Bytes()
}

// literal returns a number, string, boolean or list of them as TOML.
func literal(value any) string {
	text, err := toml.Marshal(value)
	if err != nil {
		panic(err) // only for a type that TOML lacks
	}
	return string(text)
}

// table maps keys to their values as TOML.
type table map[string]string

func (t table) put(key string, value any) { t[key] = literal(value) }

func putOptional[T any](t table, key string, o Optional[T]) {
	if o.Set {
		t.put(key, o.Value)
	}
}

// putNonzero is for the keys whose zero value means that they are left out.
func putNonzero[T comparable](t table, key string, value T) {
	var zero T
	if value != zero {
		t.put(key, value)
	}
}

func putList[T any](t table, key string, list []T) {
	if len(list) > 0 {
		t.put(key, list)
	}
}

// values returns the keys that apply to the job and have a value.
func (j *Job) values() table {
	t := table{}
	putOptional(t, "seed", j.Seed)
	putList(t, "lattice.size", j.Lattice.Size)
	t.putTheory(j.Theory)
	t.putSample(j.Sample, j.Prior)
	if !j.Sample.Method.Local() {
		t.putFlow(j.Flow, j.Theory)
	}
	if j.NeedsTraining() {
		t.putTrain(j.Train)
	}
	if j.Prior.Set {
		t.putPrior(j.Prior)
	}
	if j.Theory.Kind == Gauge {
		t.putMeasure(j.Measure)
	}
	t.putOutput(j.Output)
	putList(t, "parallel.grid", j.Parallel.Grid)
	t.put("parallel.device", j.Parallel.Device)
	return t
}

func (t table) putTheory(theory Theory) {
	t.put("theory.kind", theory.Kind)
	if theory.Kind == Phi4 {
		t.put("theory.m2", theory.M2)
		t.put("theory.lambda", theory.Lambda)
		return
	}
	t.put("theory.group", theory.Group.String())
	t.put("theory.beta", theory.Beta)
	putNonzero(t, "theory.action", theory.Action)
	putList(t, "theory.coefficients", theory.Coefficients)
}

func (t table) putFlow(f Flow, theory Theory) {
	putNonzero(t, "flow.kind", f.Kind)
	if f.Kind == Luscher && f.Order != NoOrder {
		t.put("flow.order", f.Order)
	}
	putNonzero(t, "flow.terms", f.Terms)
	putList(t, "flow.loops", f.Loops)
	putNonzero(t, "flow.time", f.Time)
	putNonzero(t, "flow.time_terms", f.TimeTerms)
	putNonzero(t, "flow.integrator", f.Integrator)
	putOptional(t, "flow.steps", f.Steps)
	putNonzero(t, "flow.mask", f.Mask)
	putOptional(t, "flow.layers", f.Layers)
	putList(t, "flow.hidden", f.Hidden)
	putOptional(t, "flow.knots", f.Knots)
	if f.Kind == Coupling && theory.Kind == Gauge {
		t.put("flow.polyakov", f.Polyakov)
	}
}

func (t table) putTrain(train Train) {
	t.put("train.method", train.Method)
	t.put("train.minutes", train.Minutes)
	putList(t, "train.size", train.Size)
	putOptional(t, "train.batch", train.Batch)
	putOptional(t, "train.iterations", train.Iterations)
	putOptional(t, "train.learning_rate", train.LearningRate)
	putNonzero(t, "train.init", train.Init)
}

func (t table) putPrior(p Prior) {
	t.put("prior.beta", p.Beta)
	putNonzero(t, "prior.configs", p.Configs)
	putOptional(t, "prior.stages", p.Stages)
	t.put("prior.ess", p.ESS)
	putOptional(t, "prior.gain", p.Gain)
}

func (t table) putSample(s Sample, prior Prior) {
	t.put("sample.method", s.Method)
	putNonzero(t, "sample.count", s.Count)
	putOptional(t, "sample.thermalize", s.Thermalize)
	switch s.Method {
	case MethodFlow:
		putNonzero(t, "sample.model", s.Model)
		if prior.sweeps() {
			t.put("sample.overrelax", s.Overrelax)
		}
		if !prior.Chain() {
			return
		}
	case HMC:
		t.put("sample.trajectory", s.Trajectory)
		putOptional(t, "sample.md_steps", s.MDSteps)
		t.put("sample.md_integrator", s.MDIntegrator)
	case Heatbath:
		t.put("sample.overrelax", s.Overrelax)
	case Metropolis:
		putOptional(t, "sample.step_size", s.StepSize)
	}
	t.put("sample.chains", s.Chains)
	t.put("sample.start", s.Start)
	if s.Start == StartFromFile {
		t.put("sample.start", s.StartFile)
	}
}

func (t table) putMeasure(m Measure) {
	pairs := make([][2]int, len(m.WilsonLoops))
	for i, loop := range m.WilsonLoops {
		pairs[i] = [2]int{loop.R, loop.T}
	}
	t.put("measure.wilson_loops", pairs)
	if !m.WilsonFlow() {
		return
	}
	t.put("measure.flow_time", m.FlowTime)
	if m.FlowAuto {
		t.put("measure.flow_time", "auto")
	}
	t.put("measure.flow_step", m.FlowStep)
	t.put("measure.every", m.Every)
}

func (t table) putOutput(o Output) {
	t.put("output.dir", ".")
	t.put("output.configs", o.Configs)
	t.put("output.checkpoint_seconds", o.CheckpointSeconds)
	if o.Configs != NoConfigs {
		t.put("output.compress", o.Compress)
		t.put("output.precision", o.Precision)
		t.put("output.every", o.Every)
	}
}
