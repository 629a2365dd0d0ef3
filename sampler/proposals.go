package sampler

import (
	"latflow/action"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/params"
)

// A Flow is a trained or untrained model of a job, as independence Metropolis uses it.
type Flow interface {
	// Workload is that of so many samples of the given shape.
	Workload(shape params.Shape, samples int) action.Workload
	// Member sets up the proposals, and what weighs and measures them.
	Member(space *action.Space) FlowMember
	// Forces is a low estimate of the cost of a proposal, in forces of the action.
	Forces() int
	// Calibrate does what depends on the lattice and the count, such as choosing the number of steps. Collective.
	Calibrate(Host, *runfolder.Facts) error
}

// NewFlowMember weighs and measures proposals as any other configurations of a job.
func NewFlowMember(job *params.Job, space *action.Space, proposer Proposer) FlowMember {
	return FlowMember{action.Bind(job.Theory, space), proposer, measure.NewMeter(space, job.Measure.WilsonLoops)}
}

// Proposals is the Method of independence Metropolis.
type Proposals struct {
	Job  *params.Job
	Flow Flow
}

// Workload takes the proposals in rounds.
func (p Proposals) Workload() action.Workload {
	w := p.Flow.Workload(p.Job.Shape(), p.Job.Sample.Count)
	w.Grid = p.Job.Parallel.Grid
	return w
}

// Held is 0, since each proposal follows from its number.
func (Proposals) Held() int { return 0 }

// Admit finds no files to check.
func (Proposals) Admit(Inputs) error { return nil }

// Calibrate leaves that to the flow.
func (p Proposals) Calibrate(host Host, saved *runfolder.Checkpoint) error {
	return p.Flow.Calibrate(host, &saved.Facts)
}

// Pace is that of the flow.
func (p Proposals) Pace() measure.Pace { return NewPace(p.Job, p.Flow.Forces()) }

// Bind returns the Chain.
func (p Proposals) Bind(team *action.Team) Sampler { return p.Chain(team) }

// Chain sets up the job's chain.
func (p Proposals) Chain(team *action.Team) *Independence {
	// A flow that has not forgotten its start after one part in this many of the run is too poor to give results anyway.
	const parts = 4
	// Where steps are cheap, even a short run waits for up to cheapSteps on cheapSites in all, and so discards as many as a longer one would.
	const cheapSteps, cheapSites = 64, 1 << 16
	job := p.Job
	var members []FlowMember
	for _, space := range team.Members {
		members = append(members, p.Flow.Member(space))
	}
	return NewIndependence(team, members, FlowOptions{Key: Key(job).For(string(job.Sample.Method)), Thermalize: job.Sample.Thermalize.Or(Automatic),
		Patience: max((job.Sample.Count+parts-1)/parts, min(cheapSteps, cheapSites/job.Lattice.Volume()))})
}
