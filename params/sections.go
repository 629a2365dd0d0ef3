package params

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// This file holds each key's range and default. Every given key is checked,
// but only those that apply reach the Job.

// smallVolume is the largest lattice that runs several chains by default.
const smallVolume = 4096

func (r *reader) job() *Job {
	j := &Job{File: r.file, Seed: r.seed(), defaultChains: !r.has("sample.chains")}
	r.require("lattice.size", "[16, 16]")
	j.Lattice.Size = r.extents("lattice.size")
	j.Theory = r.theory()
	if r.err != nil {
		return nil // the defaults below depend on the lattice and the theory
	}
	if j.Theory.Kind == Gauge {
		j.Measure = r.measure(j.Lattice)
	}
	j.Sample = r.sample(j.Lattice, j.Measure)
	j.Flow = r.flow(j.Lattice, j.Sample)
	if train := r.train(); j.NeedsTraining() {
		j.Train = train
	}
	j.Output = r.output(j.Lattice)
	j.Parallel.Device = choice(r, "parallel.device", CPU)
	if grid, ok := r.given["parallel.grid"]; ok {
		j.Parallel.Grid = r.integers("parallel.grid", grid.value, 1, "[2, 1]")
	}
	return j
}

func (r *reader) theory() Theory {
	t := Theory{Kind: choice(r, "theory.kind", Gauge, Phi4)}
	if t.Kind == Phi4 {
		r.refuseKeysOf(Gauge, t.Kind, "theory.group", "theory.beta", "theory.action",
			"measure.wilson_loops", "measure.flow_time", "measure.flow_step", "measure.every")
		r.require("theory.m2", "-4.0")
		r.require("theory.lambda", "6.0")
		t.M2 = r.between("theory.m2", -MaxCoupling, MaxCoupling).Value
		t.Lambda = r.between("theory.lambda", 0, MaxCoupling).Value
		if t.Lambda == 0 && t.M2 <= 0 {
			r.fail("theory.m2", "must be above 0 when lambda = 0, or exp(-S) cannot be normalised")
		}
		return t
	}
	r.refuseKeysOf(Phi4, t.Kind, "theory.m2", "theory.lambda")
	r.require("theory.group", `"SU(3)"`)
	r.require("theory.beta", "6.0")
	if name, ok := r.text("theory.group"); ok {
		var err error
		if t.Group, err = ParseGroup(name); err != nil {
			r.fail("theory.group", "%v", err)
		}
	}
	t.Beta = r.between("theory.beta", 0, MaxCoupling).Value
	t.Action = choice(r, "theory.action", Wilson, Symanzik, Iwasaki, DBW2)
	return t
}

func (r *reader) refuseKeysOf(owner, kind TheoryKind, owned ...string) {
	for _, key := range owned {
		if r.has(key) {
			r.fail(key, "belongs to theory.kind = %q, but this job's kind is %q", owner, kind)
		}
	}
}

func (r *reader) flow(lattice Lattice, sample Sample) Flow {
	order := 1
	if lattice.Dim() == 2 {
		order = 2
	}
	f := Flow{
		Kind:       choice(r, "flow.kind", Luscher, NoFlow),
		Order:      r.integer("flow.order", 0, MaxOrder).Or(order),
		Time:       choice(r, "flow.time", Legendre),
		TimeTerms:  r.integer("flow.time_terms", 1, MaxTimeTerms).Or(5),
		Integrator: choice(r, "flow.integrator", RK4, RK3, CG3),
		Steps:      r.integer("flow.steps", 1, MaxSteps),
	}
	switch {
	case sample.Method.Local():
		return Flow{}
	case f.Kind == NoFlow:
		if sample.Model != "" {
			r.fail("sample.model", "a model is a flow, but flow.kind is %q; remove one of them", NoFlow)
		}
		return Flow{Kind: NoFlow}
	case sample.Model != "":
		return Flow{Integrator: f.Integrator, Steps: f.Steps}
	}
	return f
}

func (r *reader) train() Train {
	return Train{
		Method:     choice(r, "train.method", TrainAuto, LeastSquares, TrainNone),
		Minutes:    r.positive("train.minutes", MaxDuration).Or(5),
		Size:       r.extents("train.size"),
		Batch:      r.integer("train.batch", 2, MaxBatch),
		Iterations: r.integer("train.iterations", 1, MaxCount),
	}
}

func (r *reader) sample(lattice Lattice, measure Measure) Sample {
	if !r.has("sample.method") && !r.has("sample.model") && !r.hasFlow {
		r.fail("sample.method", `missing; under [sample], write method = "hmc", "heatbath" or "metropolis", or add a [flow] section`)
	}
	s := Sample{
		Method:     choice(r, "sample.method", MethodFlow, HMC, Heatbath, Metropolis),
		Thermalize: r.integer("sample.thermalize", 0, MaxCount),
	}
	count := 4096
	if s.Method.Local() && lattice.Volume() > smallVolume && !measure.WilsonFlow() {
		count = 1024
	}
	s.Count = r.integer("sample.count", 1, MaxCount).Or(count)

	model := r.inputPath("sample.model")
	chains := r.integer("sample.chains", 1, MaxChains).Or(defaultChains(lattice, s.Count))
	start, startFile := r.start()
	overrelax := r.integer("sample.overrelax", 0, MaxOverrelax).Or(4)
	trajectory := r.positive("sample.trajectory", MaxLength).Or(1)
	mdSteps := r.integer("sample.md_steps", 1, MaxSteps)
	mdIntegrator := choice(r, "sample.md_integrator", OMF4, OMF2, Leapfrog)
	stepSize := r.positive("sample.step_size", MaxLength)

	switch s.Method {
	case MethodFlow:
		s.Model, s.Chains = model, 1
		return s
	case HMC:
		s.Trajectory, s.MDSteps, s.MDIntegrator = trajectory, mdSteps, mdIntegrator
	case Heatbath:
		s.Overrelax = overrelax
	case Metropolis:
		s.StepSize = stepSize
	}
	s.Chains, s.Start, s.StartFile = chains, start, startFile
	return s
}

func defaultChains(lattice Lattice, count int) int {
	if lattice.Volume() > smallVolume {
		return 1
	}
	return min(8, count)
}

func (r *reader) start() (Start, string) {
	const key = "sample.start"
	text, given := r.text(key)
	if !given {
		return Cold, ""
	}
	start := nearest(fold(text), []Start{Cold, Hot})
	switch levenshtein.ComputeDistance(fold(text), string(start)) {
	case 0:
		return start, ""
	case 1:
		if !strings.ContainsAny(text, "./") {
			r.fail(key, "unknown value %q; did you mean %q? For a file, write %q", text, start, "./"+text)
		}
	}
	return StartFromFile, r.inputPath(key)
}

func (r *reader) measure(lattice Lattice) Measure {
	var m Measure
	if r.has("measure.wilson_loops") {
		m.WilsonLoops = r.loops("measure.wilson_loops")
	} else if slices.Min(lattice.Size) > 2 {
		m.WilsonLoops = []Loop{{1, 2}, {2, 2}}
	}
	if text, ok := r.given["measure.flow_time"].value.(string); !ok {
		m.FlowTime = r.between("measure.flow_time", 0, MaxLength).Value
	} else if m.FlowAuto = fold(text) == "auto"; !m.FlowAuto {
		r.fail("measure.flow_time", `must be a number or "auto", not %s`, describe(text))
	}
	step := r.between("measure.flow_step", MinFlowStep, MaxFlowStep).Or(0.02)
	every := r.integer("measure.every", 1, MaxCount).Or(50)
	if m.WilsonFlow() {
		m.FlowStep, m.Every = step, every
	}
	return m
}

func (r *reader) output(lattice Lattice) Output {
	if lattice.Dim() == 4 && !r.has("output.configs") {
		r.fail("output.configs", `a 4D job must say whether it saves its configurations: under [output], write configs = "none", "nersc", "ildg", "openqcd", "milc" or "npy"`)
	}
	o := Output{
		Dir:               r.path("output.dir"),
		Configs:           choice(r, "output.configs", NoConfigs, NERSC, ILDG, OpenQCD, MILC, NPY),
		CheckpointSeconds: r.positive("output.checkpoint_seconds", MaxDuration).Or(300),
	}
	if o.Dir == "" {
		o.Dir = filepath.Join("runs", jobName(r.file))
	}
	bits := 64.0
	if o.Configs == MILC {
		bits = 32
	}
	bits = r.real("output.precision", "64 or 32", func(x float64) bool { return x == 64 || x == 32 }).Or(bits)
	compress := r.boolean("output.compress")
	every := r.integer("output.every", 1, MaxCount).Or(10)
	if o.Configs != NoConfigs {
		o.Compress, o.Precision, o.Every = compress, int(bits), every
	}
	return o
}

// jobName is the file's name without ".toml". Any other ending stays, so that
// "beta5.7" and "beta5.9" get different folders.
func jobName(file string) string {
	name := filepath.Base(file)
	if ext := filepath.Ext(name); strings.EqualFold(ext, ".toml") {
		name = strings.TrimSuffix(name, ext)
	}
	if strings.Trim(name, "./") == "" {
		return "job"
	}
	return name
}
