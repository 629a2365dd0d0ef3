package flow

import (
	"fmt"
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/fields"
	"latflow/integrator"
	"latflow/io/model"
	"latflow/io/runfolder"
	"latflow/luscher"
	"latflow/params"
	"latflow/sampler"
	"latflow/sampler/anneal"
	"latflow/sampler/crosscheck"
	"latflow/train"
)

// luscherFlow is a continuous flow.
type luscherFlow struct {
	*Builder
	flow   *luscher.Flow
	scheme integrator.Scheme
	plan   train.Plan // if the job trains
}

func (b *Builder) newLuscher() (Flow, error) {
	plan, err := b.luscherPlan()
	if err != nil {
		return nil, err
	}
	least := plan.Model.MinExtent()
	if err := b.checkFit("lattice.size", b.Job.Lattice.Size, least); err != nil {
		return nil, err
	}
	if size := b.Job.Train.Size; size != nil {
		if err := b.checkFit("train.size", size, least); err != nil {
			return nil, err
		}
	}
	first := plan.Model.Clone()
	if n := plan.Terms; 0 < n && n < len(first.Terms) { // these stand in for the ones to be chosen, to size the job
		first.Terms, first.Theta = first.Terms[:n], first.Theta[:n]
	}
	f, err := b.compileLuscher(first)
	if err != nil {
		return nil, err
	}
	f.plan = plan
	f.plan.Compiled = f.flow
	return f, nil
}

func (b *Builder) checkFit(key string, size []int, least int) error {
	if slices.Min(size) < least {
		return b.Job.Refuse(key, "%v is too small for the flow's terms, which would wrap around it: each extent must be at least %d", size, least)
	}
	return nil
}

func (b *Builder) compileLuscher(parameters *luscher.Model) (f *luscherFlow, err error) {
	if err := b.checkFit("lattice.size", b.Job.Lattice.Size, parameters.MinExtent()); err != nil {
		return nil, err
	}
	f = &luscherFlow{Builder: b}
	if f.scheme, err = integrator.Named(string(b.Job.Flow.Integrator)); err != nil && !b.Job.Prior.Set { // which has its own protocol
		return nil, err
	}
	f.flow, err = luscher.Recompile(parameters, b.compiled)
	b.compiled = f.flow
	return f, err
}

func (f *luscherFlow) Stored() model.Flow { return encodeLuscher(f.flow.Model) }

func (f *luscherFlow) Workload(shape params.Shape, samples int) action.Workload {
	// From this extent on, a 2D flow with more temporaries than this gains more from the cache than it loses by permuting lanes.
	const bulkyExtent, bulkyTemps = 16, 150
	return action.Workload{Shape: shape, Samples: samples,
		Bulky: len(shape.Size) == 2 && slices.Min(shape.Size) >= bulkyExtent && len(f.flow.Program.Temps) > bulkyTemps}
}

func (f *luscherFlow) Member(space *action.Space, _ sampler.Proposer) sampler.FlowMember {
	return sampler.NewFlowMember(f.Job, space, f.flow.Bind(space, f.scheme, f.Job.Flow.Steps.Value))
}

func (f *luscherFlow) Forces() int { return haarForces + sampler.FlowStepForces*f.Job.Flow.Steps.Value }

func (f *luscherFlow) Density() crosscheck.Density { return nil }

func (f *luscherFlow) Calibrated() bool { return f.Job.Flow.Steps.Set }

// withStepGauge lets use measure the integration error on lattices of a small shape.
func (f *luscherFlow) withStepGauge(host sampler.Host, small params.Shape, scheme integrator.Scheme, key fields.Key, use func(*train.StepGauge)) error {
	w := f.Workload(small, train.StepSamples)
	w.Alone = true // ranks halt one by one
	team, err := host.Team(w)
	if err != nil {
		return err
	}
	defer team.Close()
	gauge := train.NewStepGauge(team, f.flow, action.PathOf(f.Job), scheme, f.Job.Lattice.Volume(), key)
	use(gauge)
	return gauge.Err
}

// Calibrate measures the integration error, and chooses the steps if the job leaves them open.
func (f *luscherFlow) Calibrate(host sampler.Host, saved *runfolder.Checkpoint) error {
	// The error is measured on lattices of about 256 sites, and scaled to the job's volume.
	const extent2D, extent3D, extent4D = 16, 6, 4
	if saved.Facts.Integration != nil {
		return nil
	}
	f.flow.Halt = host.Halted
	defer func() { f.flow.Halt = nil }()
	job := f.Job
	small := sampler.Shrunk(job, max(sampler.ByDims(job, extent2D, extent3D, extent4D), f.flow.MinExtent()))
	var e integrator.WeightError
	err := f.withStepGauge(host, small, f.scheme, sampler.Key(job).For("steps"), func(gauge *train.StepGauge) {
		shown := 0
		gauge.Tick = func(steps int, fraction float64) error {
			if steps != shown {
				host.Stage(fmt.Sprintf("integration error, trying %d steps", steps), 0, ticks)
				shown = steps
			}
			host.Advance(int(ticks * fraction))
			return host.MayGoOn()
		}
		if job.Flow.Steps.Set {
			e = gauge.Measure(job.Flow.Steps.Value)
		} else {
			e = gauge.Choose(integrator.PlannedCount(job.Sample.Count))
		}
	})
	if err != nil {
		return err
	}
	if !e.Finite() {
		return job.Refuse("flow.steps", "the flow does not stay finite in %d steps", e.Steps)
	}
	job.Flow.Steps, saved.Facts.Integration = params.Some(e.Steps), new(runfolder.Integration(e))
	return nil
}

func (f *luscherFlow) Segments() *anneal.Flow {
	return &anneal.Flow{Flow: f.flow, WholeError: f.wholeError}
}

func (f *luscherFlow) wholeError(host sampler.Host, small params.Shape, scheme integrator.Scheme, steps int, key fields.Key) (e integrator.WeightError, variance float64, err error) {
	err = f.withStepGauge(host, small, scheme, key, func(gauge *train.StepGauge) {
		gauge.Tick = func(int, float64) error { return host.MayGoOn() }
		e = gauge.Measure(steps)
		variance = gauge.Variance(steps)
	})
	return e, variance, err
}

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
