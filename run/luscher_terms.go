package run

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/io/model"
	"latflow/luscher"
	"latflow/params"
	"latflow/train"
)

// luscherPlan turns the job's [flow] and [train] into a plan, less what depends on the seed.
func (s *session) luscherPlan() (plan train.Plan, err error) {
	flow, job := s.job.Flow, s.job.Train
	algebra := action.Algebra(s.lattice.Dims, s.group)
	plan = train.Plan{Path: s.couplings(), Terms: flow.Terms, Given: job.Init != "", Method: train.Method(job.Method),
		Batch: job.Batch.Value, Iterations: job.Iterations.Value, LearningRate: job.LearningRate.Value, Volume: s.lattice.Volume()}
	if plan.Stages = 1; s.job.Prior.Set {
		plan.Stages, plan.Overrelax = s.job.Prior.Stages.Or(0), s.job.Sample.Overrelax
	}
	own, err := s.ownTerms(algebra)
	if err != nil {
		return plan, err
	}
	var terms []loop.Term
	if flow.Order != params.NoOrder {
		if plan.Family, err = algebra.Luscher(flow.Order); err != nil {
			return plan, s.blame("flow.order", err)
		}
		terms = plan.Family.Terms
	}
	terms = distinct(terms, own)

	start, stretch, err := s.firstModel(algebra, plan.Family)
	if err != nil {
		return plan, err
	}
	if job.Init != "" && job.Init != params.InitLuscher {
		if terms = distinct(terms, start.Terms); flow.Terms == len(start.Terms) {
			terms = start.Terms // they have been chosen already
		}
	}
	plan.Model = luscher.NewModel(algebra, terms, flow.TimeTerms)
	plan.Model.Spline = flow.Time == params.Spline
	if job.Method == params.TrainNone {
		if 0 < flow.Terms && flow.Terms < len(terms) {
			return plan, s.refuse("flow.terms", "choosing terms takes training, but train.method is %q; remove one of them", job.Method)
		}
		if !plan.Model.Spline && start.TimeTerms() > flow.TimeTerms { // so that the series stays whole
			plan.Model = luscher.NewModel(algebra, terms, start.TimeTerms())
		}
	}
	return plan, plan.Model.Adopt(start, stretch)
}

// ownTerms reads flow.loops.
func (s *session) ownTerms(algebra loop.Algebra) (terms []loop.Term, err error) {
	for i, text := range s.job.Flow.Loops {
		term, err := algebra.ParseTerm(text)
		if err != nil {
			return nil, s.refuse("flow.loops", "entry %d: %v", i+1, err)
		}
		terms = append(terms, term)
	}
	terms = distinct(terms)
	_, err = algebra.Laplacians(terms)
	return terms, s.blame("flow.loops", err)
}

// distinct joins lists of terms, and leaves out the repeats.
func distinct(lists ...[]loop.Term) []loop.Term {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(t loop.Term) bool {
		name := t.String()
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}

// firstModel returns the flow that training begins with, and the ratio of the job's coupling to its own. Unless
// the job names one, it is the leading order of Lüscher's expansion where that applies, and else the identity.
func (s *session) firstModel(algebra loop.Algebra, family *loop.Basis) (start *luscher.Model, stretch float64, err error) {
	job, c := s.job.Train, s.couplings()
	if job.Init != "" && job.Init != params.InitLuscher {
		start, stretch, err = s.readInit(algebra)
		return start, stretch, s.blame("train.init", err)
	}
	key := "train.init"
	if job.Method == params.TrainNone {
		key = "train.method"
	}
	asked := job.Init == params.InitLuscher || job.Method == params.TrainNone
	switch applies := c.C1 == 0 && c.Start == 0; {
	case !applies && asked:
		return nil, 0, s.refuse(key, "Lüscher's coefficients are for the Wilson action and the Haar prior; leave the key out, to train by least squares")
	case !applies:
		return luscher.NewModel(algebra, []loop.Term{algebra.Plaquette()}, 1), 1, nil
	case !asked || family == nil:
		if family, err = algebra.Luscher(0); err != nil {
			return nil, 0, err
		}
	}
	start, err = luscher.Expansion(family, c.Beta, s.job.Flow.TimeTerms)
	return start, 1, s.blame(key, err)
}

func (s *session) readInit(algebra loop.Algebra) (start *luscher.Model, stretch float64, err error) {
	path := s.job.Train.Init
	file, err := s.shareModel(path)
	if err != nil {
		return nil, 0, err
	}
	switch have, want := file.Theory, s.modelTheory(); {
	case file.Flow.Kind != string(params.Luscher):
		err = fmt.Errorf("the model is a flow of the kind %q, and the job's is %q", file.Flow.Kind, params.Luscher)
	case have.Group != want.Group || have.Dimensions != want.Dimensions:
		err = fmt.Errorf("the model is for %s in %dD, and the job for %s in %dD", have.Group, have.Dimensions, want.Group, want.Dimensions)
	default:
		start, err = decodeLuscher(algebra, file.Flow)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	if stretch = 1; file.Theory.Beta > 0 && !s.job.Prior.Set {
		stretch = s.job.Theory.Beta / file.Theory.Beta
	}
	return start, stretch, nil
}

// decodeLuscher checks and reads a stored flow.
func decodeLuscher(algebra loop.Algebra, stored model.Flow) (*luscher.Model, error) {
	m := &luscher.Model{Algebra: algebra, Spline: stored.Time == string(params.Spline)}
	if !m.Spline && stored.Time != string(params.Legendre) || len(stored.Terms) == 0 {
		return nil, errors.New("the model has no terms, or unknown functions of time")
	}
	for i, t := range stored.Terms {
		term, err := algebra.ParseTerm(t.Loops)
		if err != nil {
			return nil, fmt.Errorf("term %d: %w", i+1, err)
		}
		n, finite := len(t.Coefficients), !slices.ContainsFunc(t.Coefficients, func(x float64) bool { return math.IsNaN(x - x) })
		if n == 0 || n > params.MaxTimeTerms || n != len(stored.Terms[0].Coefficients) || !finite {
			return nil, fmt.Errorf("term %d needs as many finite coefficients as the others, at most %d", i+1, params.MaxTimeTerms)
		}
		m.Terms, m.Theta = append(m.Terms, term), append(m.Theta, t.Coefficients)
	}
	return m, nil
}

func encodeLuscher(m *luscher.Model) model.Flow {
	stored := model.Flow{Kind: string(params.Luscher), Time: string(params.Legendre)}
	if m.Spline {
		stored.Time = string(params.Spline)
	}
	for i, term := range m.Terms {
		stored.Terms = append(stored.Terms, model.Term{Loops: term.String(), Coefficients: m.Theta[i]})
	}
	return stored
}
