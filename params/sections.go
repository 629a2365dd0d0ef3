package params

import (
	"path/filepath"
	"slices"
	"strings"

	"latflow/internal/fileformat"

	"github.com/agnivade/levenshtein"
)

// This file, theory.go and flow.go hold each key's range and default. Every
// given key is checked, but only those that apply reach the Job.

// SmallVolume is the largest lattice that runs several chains by default.
const SmallVolume = 4096

// DefaultFlowStep is that of the Wilson flow.
const DefaultFlowStep = 0.02

// The defaults of sample.overrelax and sample.trajectory.
const (
	DefaultOverrelax  = 4
	DefaultTrajectory = 1.0
)

// DefaultLoops are the Wilson loops that are measured unless a job names others.
func DefaultLoops(size []int) []Loop {
	if slices.Min(size) <= 2 {
		return nil
	}
	return []Loop{{1, 2}, {2, 2}}
}

func (r *reader) job() *Job {
	j := &Job{File: r.file, Seed: r.seed(), defaultChains: !r.has("sample.chains")}
	kind := choice(r, "theory.kind", Gauge, Phi4, Matrix)
	r.refuseOtherTheories(kind)
	if kind != Matrix {
		r.require("lattice.size", "[16, 16]")
		j.Lattice.Size = r.extents("lattice.size")
	}
	j.Theory = r.theory(kind)
	j.Theory.Dims = j.Lattice.Dim()
	if r.err != nil {
		return nil // the defaults below depend on the lattice and the theory
	}
	if j.Theory.Kind == Gauge {
		j.Measure = r.measure(j.Lattice)
	}
	method := r.method(kind)
	j.Prior = r.prior(j, method)
	j.Sample = r.sample(j, method)
	j.Flow = r.flow(j)
	if train := r.train(); j.NeedsTraining() {
		j.Train = train
	}
	j.Output = r.output(j.Lattice)
	j.Parallel.Device = choice(r, "parallel.device", CPU, CUDA)
	if grid, ok := r.given["parallel.grid"]; ok {
		j.Parallel.Grid = r.integers("parallel.grid", grid.value, 1, "[2, 1]")
	}
	return j
}

func (r *reader) method(kind TheoryKind) Method {
	if !r.has("sample.method") && !r.has("sample.model") && !r.hasFlow && !r.has("prior.beta") && kind != Matrix {
		r.fail("sample.method", `missing; under [sample], write method = "hmc", "heatbath" or "metropolis", or add a [flow] section`)
	}
	return choice(r, "sample.method", MethodFlow, HMC, Heatbath, Metropolis)
}

func (r *reader) prior(j *Job, method Method) Prior {
	p := Prior{
		Set:     true,
		Beta:    r.between("prior.beta", 0, MaxCoupling).Value,
		Configs: r.inputPath("prior.configs"),
		Stages:  r.integer("prior.stages", 1, MaxStages),
		ESS:     r.real("prior.ess", "a number above 0 and below 1", func(x float64) bool { return x > 0 && x < 1 }).Or(0.5),
		Gain:    r.between("prior.gain", 0, MaxGain),
	}
	if method.Local() || !slices.ContainsFunc(keysOf("prior"), r.has) {
		return Prior{}
	}
	r.require("prior.beta", "5.95")
	if p.Configs != "" && !p.Stages.Set && !j.HasHeatbath() {
		p.Stages = Some(1)
	}
	return p
}

func (r *reader) sample(j *Job, method Method) Sample {
	s := Sample{Method: method, Thermalize: r.integer("sample.thermalize", 0, MaxCount)}
	count := 4096
	switch {
	case method.Local() && j.Lattice.Volume() > SmallVolume && !j.Measure.WilsonFlow():
		count = 1024
	case j.Prior.Configs != "":
		count, s.Thermalize = AllConfigs, Optional[int]{}
	}
	s.Count = r.integer("sample.count", 1, MaxCount).Or(count)

	model := r.model("sample.model")
	chains := r.integer("sample.chains", 1, MaxChains).Or(defaultChains(j.Lattice, s.Count))
	start, startFile := r.start()
	overrelax := r.integer("sample.overrelax", 0, MaxOverrelax).Or(DefaultOverrelax)
	trajectory := r.positive("sample.trajectory", MaxLength).Or(DefaultTrajectory)
	mdSteps := r.integer("sample.md_steps", 1, MaxSteps)
	mdIntegrator := choice(r, "sample.md_integrator", OMF4, OMF2, Leapfrog)
	stepSize := r.positive("sample.step_size", MaxLength)

	switch s.Method {
	case MethodFlow:
		s.Model, s.Chains = model, 1
		if j.Prior.sweeps() {
			s.Overrelax = overrelax
		}
		if !j.Prior.Chain() {
			return s
		}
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
	if lattice.Volume() > SmallVolume {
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
	} else {
		m.WilsonLoops = DefaultLoops(lattice.Size)
	}
	if text, ok := r.given["measure.flow_time"].value.(string); !ok {
		m.FlowTime = r.between("measure.flow_time", 0, MaxLength).Value
	} else if m.FlowAuto = fold(text) == "auto"; !m.FlowAuto {
		r.fail("measure.flow_time", `must be a number or "auto", not %s`, describe(text))
	}
	step := r.between("measure.flow_step", MinFlowStep, MaxFlowStep).Or(DefaultFlowStep)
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
		Configs:           choice(r, "output.configs", append([]fileformat.Format{NoConfigs}, fileformat.Writable()...)...),
		CheckpointSeconds: r.positive("output.checkpoint_seconds", MaxDuration).Or(300),
	}
	if o.Dir == "" {
		o.Dir = filepath.Join("runs", jobName(r.file))
	}
	bits := r.real("output.precision", "64 or 32", func(x float64) bool { return x == 64 || x == 32 }).Or(float64(o.Configs.Precisions()[0]))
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
