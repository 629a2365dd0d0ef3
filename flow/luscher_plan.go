package flow

import (
	"fmt"
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/luscher"
	"latflow/params"
	"latflow/train"
)

// luscherPlan turns the job's [flow] and [train] into a plan, less what depends on the seed.
func (b *Builder) luscherPlan() (plan train.Plan, err error) {
	flow, job := b.Job.Flow, b.Job.Train
	algebra := action.Algebra(b.Job.Theory.Dims, b.Job.Theory.Group)
	plan = train.Plan{Path: action.PathOf(b.Job), Terms: flow.Terms, Given: job.Init != "", Method: job.Method,
		Batch: job.Batch.Value, Iterations: job.Iterations.Value, LearningRate: job.LearningRate.Value, Volume: b.Job.Lattice.Volume()}
	if plan.Stages = 1; b.Job.Prior.Set {
		plan.Stages, plan.Overrelax = b.Job.Prior.Stages.Or(0), b.Job.Sample.Overrelax
	}
	own, err := b.ownTerms(algebra)
	if err != nil {
		return plan, err
	}
	var terms []loop.Term
	if flow.Order != params.NoOrder {
		if plan.Family, err = algebra.Luscher(flow.Order); err != nil {
			return plan, b.Job.Blame("flow.order", err)
		}
		terms = plan.Family.Terms
	}
	terms = distinct(terms, own)

	start, stretch, err := b.firstModel(algebra, plan.Family)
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
			return plan, b.Job.Refuse("flow.terms", "choosing terms takes training, but train.method is %q; remove one of them", job.Method)
		}
		if !plan.Model.Spline && start.TimeTerms() > flow.TimeTerms { // so that the series stays whole
			plan.Model = luscher.NewModel(algebra, terms, start.TimeTerms())
		}
	}
	return plan, plan.Model.Adopt(start, stretch)
}

// ownTerms reads flow.loops.
func (b *Builder) ownTerms(algebra loop.Algebra) (terms []loop.Term, err error) {
	for i, text := range b.Job.Flow.Loops {
		term, err := algebra.ParseTerm(text)
		if err != nil {
			return nil, b.Job.Refuse("flow.loops", "entry %d: %v", i+1, err)
		}
		terms = append(terms, term)
	}
	terms = distinct(terms)
	_, err = algebra.Laplacians(terms)
	return terms, b.Job.Blame("flow.loops", err)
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
func (b *Builder) firstModel(algebra loop.Algebra, family *loop.Basis) (start *luscher.Model, stretch float64, err error) {
	job, c := b.Job.Train, action.PathOf(b.Job)
	if job.Init != "" && job.Init != params.InitLuscher {
		start, stretch, err = b.initLuscher()
		return start, stretch, b.Job.Blame("train.init", err)
	}
	key := "train.init"
	if job.Method == params.TrainNone {
		key = "train.method"
	}
	asked := job.Init == params.InitLuscher || job.Method == params.TrainNone
	switch applies := c.PlaquetteOnly() && c.Start == 0; {
	case !applies && asked:
		return nil, 0, b.Job.Refuse(key, "Lüscher's coefficients are for the Wilson action and the Haar measure; leave the key out, to train by least squares")
	case !applies:
		return luscher.NewModel(algebra, []loop.Term{algebra.Plaquette()}, 1), 1, nil
	case !asked || family == nil:
		if family, err = algebra.Luscher(0); err != nil {
			return nil, 0, err
		}
	}
	start, err = luscher.Expansion(family, c.Beta, b.Job.Flow.TimeTerms)
	return start, 1, b.Job.Blame(key, err)
}

func (b *Builder) initLuscher() (start *luscher.Model, stretch float64, err error) {
	file, theory, err := b.readInit()
	if err != nil {
		return nil, 0, err
	}
	var stored *luscherModel
	if err = b.checkFields(theory); err == nil {
		stored, err = decodeLuscher(theory, file.Flow)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", b.Job.Train.Init, err)
	}
	if stretch = 1; theory.Beta > 0 && !b.Job.Prior.Set {
		stretch = b.Job.Theory.Beta / theory.Beta
	}
	return stored.Model, stretch, nil
}
