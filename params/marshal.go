package params

import (
	"bytes"
	"fmt"

	"github.com/BurntSushi/toml"
)

// Marshal returns the job.toml of the job's run folder: every key that
// applies and has a value. Its output.dir is ".", the folder that holds it, so
// parsed from there it is the same job even after the folder has moved.
func (j *Job) Marshal() []byte {
	var b bytes.Buffer
	b.WriteString("# A latflow job, with every default and tuned value filled in.\n")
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

// values returns the keys that apply to the job and have a value.
func (j *Job) values() table {
	t := table{}
	putOptional(t, "seed", j.Seed)
	t.put("lattice.size", j.Lattice.Size)
	t.putTheory(j.Theory)
	t.putSample(j.Sample)
	if !j.Sample.Method.Local() {
		t.putFlow(j)
	}
	if j.Theory.Kind == Gauge {
		t.putMeasure(j.Measure)
	}
	t.putOutput(j.Output)
	if j.Parallel.Grid != nil {
		t.put("parallel.grid", j.Parallel.Grid)
	}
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
	t.put("theory.action", theory.Action)
}

func (t table) putFlow(j *Job) {
	if j.Flow.Kind == NoFlow {
		t.put("flow.kind", NoFlow)
		return
	}
	t.put("flow.integrator", j.Flow.Integrator)
	putOptional(t, "flow.steps", j.Flow.Steps)
	if j.Sample.Model != "" {
		t.put("sample.model", j.Sample.Model)
		return
	}
	t.put("flow.kind", j.Flow.Kind)
	t.put("flow.order", j.Flow.Order)
	t.put("flow.time", j.Flow.Time)
	t.put("flow.time_terms", j.Flow.TimeTerms)
	t.put("train.method", j.Train.Method)
	t.put("train.minutes", j.Train.Minutes)
	if j.Train.Size != nil {
		t.put("train.size", j.Train.Size)
	}
	putOptional(t, "train.batch", j.Train.Batch)
	putOptional(t, "train.iterations", j.Train.Iterations)
}

func (t table) putSample(s Sample) {
	t.put("sample.method", s.Method)
	t.put("sample.count", s.Count)
	putOptional(t, "sample.thermalize", s.Thermalize)
	switch s.Method {
	case MethodFlow:
		return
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
