package run

import (
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/decomp"
	"latflow/integrator"
	"latflow/io/model"
	"latflow/io/runfolder"
	"latflow/luscher"
	"latflow/params"
	"latflow/sampler"
	"latflow/train"
)

// luscherModel is a continuous flow.
type luscherModel struct {
	*session
	flow   *luscher.Flow
	scheme integrator.Scheme
	plan   train.Plan // if the job trains
}

// couplings are the ends of the job's flow.
func (s *session) couplings() action.Path {
	return action.Path{Gauge: s.gauge(), Start: s.job.Prior.Beta}
}

func (s *session) newLuscher() (flowModel, error) {
	plan, err := s.luscherPlan()
	if err != nil {
		return nil, err
	}
	least := plan.Model.MinExtent()
	if err := s.checkFit("lattice.size", s.job.Lattice.Size, least); err != nil {
		return nil, err
	}
	if size := s.job.Train.Size; size != nil {
		if err := s.checkFit("train.size", size, least); err != nil {
			return nil, err
		}
	}
	first := plan.Model.Clone()
	if n := plan.Terms; 0 < n && n < len(first.Terms) { // these stand in for the ones to be chosen, to size the job
		first.Terms, first.Theta = first.Terms[:n], first.Theta[:n]
	}
	m, err := s.compileLuscher(first)
	if err != nil {
		return nil, err
	}
	m.plan = plan
	m.plan.Compiled = m.flow
	return m, nil
}

func (s *session) checkFit(key string, size []int, least int) error {
	if slices.Min(size) < least {
		return s.refuse(key, "%v is too small for the flow's terms, which would wrap around it: each extent must be at least %d", size, least)
	}
	return nil
}

func (s *session) compileLuscher(parameters *luscher.Model) (*luscherModel, error) {
	if err := s.checkFit("lattice.size", s.job.Lattice.Size, parameters.MinExtent()); err != nil {
		return nil, err
	}
	m := &luscherModel{session: s}
	var err error
	if m.scheme, err = integrator.Named(string(s.job.Flow.Integrator)); err != nil && !s.job.Prior.Set { // which has its own protocol
		return nil, err
	}
	var compiled *luscher.Flow
	if earlier, ok := s.model.(*luscherModel); ok {
		compiled = earlier.flow
	}
	m.flow, err = luscher.Recompile(parameters, compiled)
	return m, err
}

func (s *session) loadLuscher(stored model.Flow) (flowModel, error) {
	parameters, err := decodeLuscher(action.Algebra(s.lattice.Dims, s.group), stored)
	if err != nil {
		return nil, err
	}
	return s.compileLuscher(parameters)
}

func (m *luscherModel) contents() model.Flow { return encodeLuscher(m.flow.Model) }

func (m *luscherModel) bind(space *action.Space) sampler.Proposer {
	return m.flow.Bind(space, m.scheme, m.job.Flow.Steps.Value)
}

// shrunk is the job's lattice with no extent above the given one.
func (s *session) shrunk(extent int) []int {
	size := slices.Clone(s.job.Lattice.Size)
	for mu := range size {
		size[mu] = min(size[mu], extent)
	}
	return size
}

// calibrate measures the integration error, and chooses the steps if the job leaves them open.
func (m *luscherModel) calibrate() error {
	if m.saved.Facts.Integration != nil {
		return nil
	}
	return m.calibrating(m.chooseSteps)
}

func (m *luscherModel) chooseSteps(v *vigil) error {
	extent := map[int]int{2: 16, 3: 6, 4: 4}[m.lattice.Dims]
	team, err := m.newTeam(workload{lattice: decomp.NewLattice(m.shrunk(max(extent, m.flow.MinExtent()))...), samples: train.StepSamples, alone: true})
	if err != nil {
		return err
	}
	defer team.Close()
	gauge := train.NewStepGauge(team, m.flow, m.couplings(), m.scheme, m.lattice.Volume(), m.key().For("steps"))
	shown := 0
	gauge.Tick = func(steps int, fraction float64) error {
		if steps != shown {
			m.Progress.Stage(fmt.Sprintf("integration error, trying %d steps", steps), 0, trainingTicks)
			shown = steps
		}
		m.Progress.Advance(int(trainingTicks * fraction))
		return v.mayGoOn()
	}
	var e integrator.WeightError
	if steps := m.job.Flow.Steps; steps.Set {
		e = gauge.Measure(steps.Value)
	} else {
		e = gauge.Choose(max(m.job.Sample.Count, plannedCount))
	}
	if gauge.Err != nil {
		return gauge.Err
	}
	if math.IsNaN(e.Mean - e.Mean + e.Deviation - e.Deviation) {
		return m.refuse("flow.steps", "the flow does not stay finite in %d steps", e.Steps)
	}
	m.job.Flow.Steps = params.Some(e.Steps)
	m.saved.Facts.Integration = &runfolder.Integration{Steps: e.Steps, Mean: e.Mean, Deviation: e.Deviation}
	return m.folder.writeJob(m.job)
}
