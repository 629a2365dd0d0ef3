package run

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/decomp"
	"latflow/integrator"
	"latflow/io/model"
	"latflow/luscher"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
	"latflow/train"
)

// luscherModel is a continuous flow.
type luscherModel struct {
	*session
	flow   *luscher.Flow
	scheme integrator.Scheme
	basis  *loop.Basis // of the job's order, if it has one
}

func (s *session) newLuscher() (flowModel, error) {
	algebra := action.Algebra(s.lattice.Dims, s.group)
	basis, err := algebra.Luscher(s.job.Flow.Order)
	if err != nil {
		return nil, s.blame("flow.order", err)
	}
	if size := s.job.Train.Size; size != nil {
		if err := s.checkFit("train.size", size, basis.MinExtent()); err != nil {
			return nil, err
		}
	}
	m, err := s.compileLuscher(luscher.NewModel(algebra, basis.Terms, s.job.Flow.TimeTerms))
	if err != nil {
		return nil, err
	}
	m.basis = basis
	return m, nil
}

func (s *session) checkFit(key string, size []int, least int) error {
	if slices.Min(size) < least {
		return s.refuse(key, "%v is too small for the flow's terms, which would wrap around it: each extent must be at least %d", size, least)
	}
	return nil
}

func (s *session) compileLuscher(parameters *luscher.Model) (*luscherModel, error) {
	span := 0
	for _, term := range parameters.Terms {
		span = max(span, term.Span())
	}
	if err := s.checkFit("lattice.size", s.job.Lattice.Size, span+1); err != nil {
		return nil, err
	}
	m := &luscherModel{session: s}
	var err error
	if m.scheme, err = integrator.Named(string(s.job.Flow.Integrator)); err != nil {
		return nil, err
	}
	if compiled, ok := s.model.(*luscherModel); ok && slices.EqualFunc(compiled.flow.Terms, parameters.Terms, sameTerm) {
		m.flow = &luscher.Flow{Model: parameters, Basis: compiled.flow.Basis, Program: compiled.flow.Program}
		return m, nil
	}
	if m.flow, err = luscher.Compile(parameters); err != nil {
		return nil, err
	}
	return m, s.checkFit("lattice.size", s.job.Lattice.Size, m.flow.Basis.MinExtent())
}

func sameTerm(a, b loop.Term) bool { return a.String() == b.String() }

func (s *session) loadLuscher(stored model.Flow) (flowModel, error) {
	if stored.Time != string(params.Legendre) || len(stored.Terms) == 0 {
		return nil, errors.New("the model has no terms, or unknown functions of time")
	}
	parameters := &luscher.Model{Algebra: action.Algebra(s.lattice.Dims, s.group)}
	for i, t := range stored.Terms {
		term, err := parameters.Algebra.ParseTerm(t.Loops)
		if err != nil {
			return nil, fmt.Errorf("term %d: %w", i+1, err)
		}
		n, finite := len(t.Coefficients), !slices.ContainsFunc(t.Coefficients, func(x float64) bool { return math.IsNaN(x - x) })
		if n == 0 || n > params.MaxTimeTerms || n != len(stored.Terms[0].Coefficients) || !finite {
			return nil, fmt.Errorf("term %d needs as many finite coefficients as the others, at most %d", i+1, params.MaxTimeTerms)
		}
		parameters.Terms, parameters.Theta = append(parameters.Terms, term), append(parameters.Theta, t.Coefficients)
	}
	return s.compileLuscher(parameters)
}

func (m *luscherModel) contents() model.Flow {
	stored := model.Flow{Kind: string(params.Luscher), Time: string(params.Legendre)}
	for i, term := range m.flow.Terms {
		stored.Terms = append(stored.Terms, model.Term{Loops: term.String(), Coefficients: m.flow.Theta[i]})
	}
	return stored
}

func (m *luscherModel) bind(space *action.Space) sampler.Proposer {
	return m.flow.Bind(space, m.scheme, m.job.Flow.Steps.Value)
}

// shrunk is the job's lattice with no extent above the given one, or above what the terms need.
func (m *luscherModel) shrunk(extent int) []int {
	size := slices.Clone(m.job.Lattice.Size)
	for mu := range size {
		size[mu] = min(size[mu], max(extent, m.flow.Basis.MinExtent()))
	}
	return size
}

// calibrate measures the integration error, and chooses the steps if the job leaves them open.
func (m *luscherModel) calibrate() error {
	if m.saved.Facts.Integration != nil {
		return nil
	}
	extent := map[int]int{2: 16, 3: 6, 4: 4}[m.lattice.Dims]
	team, err := m.newTeam(workload{lattice: decomp.NewLattice(m.shrunk(extent)...), samples: train.StepSamples, alone: true})
	if err != nil {
		return err
	}
	defer team.Close()
	gauge := train.NewStepGauge(team, m.flow, m.gauge(), m.scheme, m.lattice.Volume(), m.key().For("steps"))
	var e train.IntegrationError
	if steps := m.job.Flow.Steps; steps.Set {
		e = gauge.Measure(steps.Value)
	} else {
		// Up to this count the steps do not depend on it, so that a run can be extended.
		const planned = 16384
		e = gauge.Choose(max(m.job.Sample.Count, planned))
	}
	if math.IsNaN(e.Mean - e.Mean + e.Deviation - e.Deviation) {
		return m.refuse("flow.steps", "the flow does not stay finite in %d steps", e.Steps)
	}
	m.job.Flow.Steps = params.Some(e.Steps)
	m.saved.Facts.Integration = &analysis.Integration{Steps: e.Steps, Mean: e.Mean, Deviation: e.Deviation}
	return m.folder.writeJob(m.job)
}
