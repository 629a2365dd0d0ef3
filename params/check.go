package params

import "slices"

// checkJob refuses keys that are valid each alone but impossible together.
func (r *reader) checkJob(j *Job) {
	r.checkMethod(j)
	r.checkMeasure(j)
	r.checkFormat(j)
	r.checkGrid(j)
	if size := j.Train.Size; size != nil && len(size) != j.Lattice.Dim() {
		r.fail("train.size", "must have %d extents, like lattice.size, not %d", j.Lattice.Dim(), len(size))
	}
	if j.Sample.Chains > j.Sample.Count {
		r.fail("sample.chains", "%d chains need a sample.count of at least that, not %d", j.Sample.Chains, j.Sample.Count)
	}
}

func (r *reader) checkMethod(j *Job) {
	const key, others = "sample.method", `use "hmc" or "metropolis"`
	method, t := j.Sample.Method, j.Theory
	switch {
	case t.Kind == Phi4 && method == MethodFlow:
		r.fail(key, "a flow for phi4 is %s; %s", notSupported, others)
	case t.Kind == Phi4 && method == Heatbath:
		r.fail(key, "there is no heatbath for phi4; %s", others)
	case method == Heatbath && !t.Group.Special && t.Group.N > 1:
		r.fail(key, "there is no heatbath for %s; %s", t.Group, others)
	case (method == Heatbath || method == Metropolis) && t.Action.C1() != 0 && slices.Min(j.Lattice.Size) == 2:
		// A rectangle would hold one link twice, so the action is not linear in it.
		r.fail("lattice.size", `%s with the rectangles of the %s action needs every extent above 2; enlarge the lattice or use "hmc"`, method, t.Action)
	}
}

func (r *reader) checkMeasure(j *Job) {
	m, shortest := j.Measure, slices.Min(j.Lattice.Size)
	for _, loop := range m.WilsonLoops {
		if max(loop.R, loop.T) >= shortest {
			r.fail("measure.wilson_loops", "[%d, %d] does not fit: each side must be shorter than the shortest extent, %d", loop.R, loop.T, shortest)
		}
	}
	if m.WilsonFlow() && j.Lattice.Dim() != 4 {
		r.fail("measure.flow_time", "the Wilson flow needs a 4D lattice, and this one is %dD", j.Lattice.Dim())
	}
	if m.FlowTime > MaxSteps*m.FlowStep {
		r.fail("measure.flow_step", "%g takes more than %d steps to reach flow_time = %g", m.FlowStep, MaxSteps, m.FlowTime)
	}
}

func (r *reader) checkFormat(j *Job) {
	const key = "output.configs"
	format, t := j.Output.Configs, j.Theory
	if format == NoConfigs || format == NPY {
		return
	}
	field := t.Group.String()
	if t.Kind == Phi4 {
		field = string(Phi4)
	}
	holds, fits := "SU(3)", t.Group == Group{N: 3, Special: true}
	if format == NERSC {
		holds, fits = "SU(N)", t.Group.Special
	}
	switch {
	case !fits || j.Lattice.Dim() != 4:
		r.fail(key, `%s holds 4D %s only, not %dD %s; "npy" holds any field`, format, holds, j.Lattice.Dim(), field)
	case format == OpenQCD && slices.ContainsFunc(j.Lattice.Size, func(n int) bool { return n%2 != 0 }):
		r.fail(key, `openqcd holds even extents only, not %s; "nersc" holds any`, literal(j.Lattice.Size))
	case format == OpenQCD && j.Output.Precision != 64:
		r.fail("output.precision", "openqcd holds precision 64 only")
	case format == MILC && j.Output.Precision != 32:
		r.fail("output.precision", "milc holds precision 32 only")
	}
}

func (r *reader) checkGrid(j *Job) {
	const key = "parallel.grid"
	grid, size := j.Parallel.Grid, j.Lattice.Size
	if grid == nil {
		return
	}
	if len(grid) != len(size) {
		r.fail(key, "must have %d entries, like lattice.size, not %d", len(size), len(grid))
		return
	}
	for mu, ranks := range grid {
		if size[mu]%ranks != 0 {
			r.fail(key, "%s does not divide the lattice %s: %d is no multiple of %d", literal(grid), literal(size), size[mu], ranks)
		}
	}
}
