package anneal

import (
	"cmp"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/integrator"
	"latflow/io/runfolder"
	"latflow/luscher"
	"latflow/measure"
	"latflow/measure/archive"
	"latflow/measure/exact"
	"latflow/params"
	"latflow/sampler"
)

// A Flow is the continuous flow between the stages.
type Flow struct {
	*luscher.Flow
	// WholeError measures the error of log w, and a low estimate of its variance, where one stage spans all couplings.
	// It works on small lattices of the given shape, and needs no heatbath. Collective.
	WholeError func(host sampler.Host, small params.Shape, scheme integrator.Scheme, steps int, key fields.Key) (integrator.WeightError, float64, error)
}

// Method is the sampler.Method of a job with a [prior].
type Method struct {
	job     *params.Job
	flow    *Flow // nil for plain reweighting and annealing
	world   comm.Comm
	threads int
	files   *Files
}

// New takes what ListFiles has found. It refuses a flow that does not fit the job.
func New(job *params.Job, flow *Flow, files *Files, world comm.Comm, threads int) (*Method, error) {
	m := &Method{job: job, flow: flow, files: files, world: world, threads: threads}
	if job.Flow.Integrator == params.Euler && !m.takesEuler() {
		return nil, job.Refuse("flow.integrator", "%q needs flow.order = 0, the Wilson action, and U(1) or SU(N); leave the key out", params.Euler)
	}
	return m, nil
}

func (m *Method) key() fields.Key { return sampler.Key(m.job).For(m.job.PriorTheory().String()) }

// chains are the job's heatbath baseline, at the prior's coupling.
func (m *Method) chains() sampler.Chains {
	job := *m.job
	job.Theory, job.Sample.Method = job.PriorTheory(), params.Heatbath
	return sampler.Chains{Job: &job, Threads: m.threads}
}

// round is the number of configurations that climb together. A checkpoint holds them, so it depends on the job alone.
func (m *Method) round() int {
	const lanes = 8 // of the widest tile
	switch {
	case m.job.Prior.Chain():
		return m.job.Sample.Chains
	case m.job.Lattice.Volume() <= params.SmallVolume:
		return lanes
	}
	return 1
}

// Workload has room for a round.
func (m *Method) Workload() action.Workload {
	w := action.Workload{Shape: m.job.Shape(), Samples: m.round(), Resident: true, Grid: m.job.Parallel.Grid}
	if m.job.Prior.Chain() || m.protocol().stages > 1 {
		w.Reach = action.LocalReach(m.job.Theory)
	}
	return w
}

// Held counts a round, and any chains.
func (m *Method) Held() int {
	if m.job.Prior.Chain() {
		return m.round() + m.job.Sample.Chains
	}
	return m.round()
}

// Admit checks the start of the prior's chains, or its files.
func (m *Method) Admit(in sampler.Inputs) error {
	if m.job.Prior.Chain() {
		return m.chains().Admit(in)
	}
	return m.checkFiles(in)
}

// Pace counts the sweeps and flow steps of all stages. Euler sweeps share the heatbath's staples.
func (m *Method) Pace() measure.Pace {
	p, stage := m.protocol(), sampler.HeatbathForces+m.job.Sample.Overrelax
	if m.flow != nil && p.integrator != params.Euler {
		stage += sampler.FlowStepForces * p.steps
	}
	return sampler.NewPace(m.job, p.stages*stage, m.job.Prior.Chain())
}

// Slow modes of the prior survive a climb, and correlate the weights. So the prior's chains pass over a step for
// every stagesPerSkip stages, beside which it costs little, but over no more than mostSkipped.
const stagesPerSkip, mostSkipped = 8, 32

// Bind sets up the prior and the ladder.
func (m *Method) Bind(team *action.Team) sampler.Sampler {
	job, p := m.job, m.protocol()
	s := &annealer{round: sampler.NewBatches(team), key: m.key().For("stages"), ladder: m.ladder(p.stages),
		cold: job.Sample.Start == params.Cold && job.Sample.Overrelax == params.DefaultOverrelax}
	for _, space := range team.Members {
		s.climbers, s.meters = append(s.climbers, m.bindClimber(space, p)), append(s.meters, measure.NewMeter(space, job.Measure.WilsonLoops))
	}
	s.marks, s.names = s.ladder.Marks(), s.meters[0].Names()
	if job.Prior.Chain() {
		chains := m.chains().Local(team, m.key().For("chain"))
		chains.Skip, s.prior = min(p.stages/stagesPerSkip, mostSkipped), chainPrior{chains}
	} else {
		s.prior = &filePrior{method: m, team: team, meters: s.meters, ports: archive.NewPorts(team, job.Shape(), m.threads)}
	}
	return s
}

// record notes what the analysis must know of the ladder, with the exact values along it.
func (m *Method) record(facts *runfolder.Facts) {
	job, ladder := *m.job, m.ladder(m.job.Prior.Stages.Value)
	facts.Prior = &runfolder.Prior{Beta: ladder.Start, Stages: ladder.Stages, Chain: job.Prior.Chain()}
	facts.Fault = m.files.Fault
	end := facts.ExactLogZ // at the theory's coupling, on rank 0
	job.Theory.Beta = ladder.Start
	start, err := exact.Answers{}, exact.ErrUnknown
	if m.world.Rank() == 0 {
		start, err = exact.ForJob(&job)
	}
	facts.Prior.Exact, job.Measure.WilsonLoops = start.Values, nil
	// At a large β each answer takes seconds, so the stages on the way share a part of the work that one may take.
	const mostEffort = 0.25
	effort := start.Effort
	for _, k := range ladder.Marks() {
		mark := runfolder.Mark{Stage: k, Beta: ladder.Beta(k)}
		switch job.Theory.Beta = mark.Beta; {
		case err != nil:
		case k == ladder.Stages && end != nil:
			mark.ExactLogZ = new(*end - start.LogZ)
		case effort < mostEffort:
			var here exact.Answers
			if here, err = exact.ForJob(&job); err == nil {
				mark.ExactLogZ, effort = new(here.LogZ-start.LogZ), effort+here.Effort
			}
		}
		facts.Prior.Marks, facts.ExactLogZ = append(facts.Prior.Marks, mark), mark.ExactLogZ
	}
}

// A protocol is the way from the prior's coupling to the theory's.
type protocol struct {
	stages     int
	integrator params.Integrator
	steps      int     // of each stage
	gain       float64 // scales an Euler sweep
}

// protocol is the job's. Stand-ins for what is still open serve to size the job.
func (m *Method) protocol() protocol {
	job := m.job
	return protocol{job.Prior.Stages.Or(2), cmp.Or(job.Flow.Integrator, params.RK4), job.Flow.Steps.Or(1), job.Prior.Gain.Or(1)}
}

func (m *Method) ladder(stages int) ladder {
	return ladder{Path: action.PathOf(m.job), Stages: stages}
}

// takesEuler reports whether Euler sweeps can integrate the job's flow.
func (m *Method) takesEuler() bool {
	return m.flow != nil && m.flow.PlaquetteOnly() && m.job.Theory.PlaquetteOnly() && m.job.Theory.Group.HasHeatbath()
}

// scheme is that of a protocol which does not take Euler sweeps.
func (p protocol) scheme() integrator.Scheme {
	scheme, _ := integrator.Named(string(p.integrator)) // params knows the same names
	return scheme
}

func (m *Method) bindSegment(theory *action.PathTheory, p protocol) segment {
	flow := m.flow
	switch {
	case flow == nil:
		return flowSegment(theory, nil, p.stages > 1)
	case p.integrator == params.Euler:
		return eulerSegment(theory, p.steps, func(from, to float64) float64 { return p.gain * flow.EulerSize(from, to) })
	}
	bound := flow.Bind(theory.On(), p.scheme(), p.steps)
	return flowSegment(theory, func(U action.Field, from, to float64) []float64 { return bound.Transport(U, from, to, p.steps) }, p.stages > 1)
}

func (m *Method) bindClimber(space *action.Space, p protocol) *climber {
	theory := action.PathOf(m.job).Bind(space)
	return newClimber(m.ladder(p.stages), theory, m.bindSegment(theory, p), m.job.Sample.Overrelax)
}
