package sampler

import (
	"fmt"

	"latflow/action"
	"latflow/integrator"
	"latflow/io/runfolder"
	"latflow/params"
)

// A recipe is all that is particular to the local update of a job.
type recipe struct {
	bind    func(*action.Space) Update
	variant string
	// The setting is 0 while the tuner has yet to choose it. Then record puts it into the job, under the given key.
	setting float64
	tuner   Tuner
	key     string
	record  func(setting float64)
	// forces is a low estimate of the cost of a step.
	forces int
}

func recipeOf(job *params.Job) (r recipe) {
	sample := &job.Sample
	switch sample.Method {
	case params.HMC:
		splitting, _ := integrator.NamedSplitting(string(sample.MDIntegrator)) // params knows the same names
		r.bind = func(space *action.Space) Update {
			return NewHMC(action.Bind(job.Theory, space), splitting, sample.Trajectory)
		}
		r.variant, r.forces = fmt.Sprint(sample.MDIntegrator, " ", sample.Trajectory), splitting.Forces()*sample.MDSteps.Value
		r.setting, r.tuner = float64(sample.MDSteps.Value), StepTuner{Splitting: splitting, Length: sample.Trajectory, Most: params.MaxSteps}
		r.key, r.record = "md_steps", func(steps float64) { sample.MDSteps = params.Some(int(steps)) }
	case params.Metropolis:
		r.bind = func(space *action.Space) Update { return NewMetropolis(action.Bind(job.Theory, space)) }
		r.setting, r.tuner, r.forces = sample.StepSize.Value, WidthTuner{}, metropolisForces
		r.key, r.record = "step_size", func(width float64) { sample.StepSize = params.Some(width) }
	default:
		r.bind = func(space *action.Space) Update {
			return NewHeatbath(action.GaugeOf(job.Theory).Bind(space), sample.Overrelax)
		}
		if r.forces = HeatbathForces + sample.Overrelax; sample.Overrelax != params.DefaultOverrelax {
			r.variant = fmt.Sprint("overrelax ", sample.Overrelax)
		}
	}
	return r
}

// Record writes what a sampler has chosen into its job and facts.
func (w Warmup) Record(job *params.Job, facts *runfolder.Facts) {
	job.Sample.Thermalize = params.Some(w.Discarded)
	facts.Thermalization = runfolder.Thermalization{Steps: w.Discarded, Checked: w.Checked}
	if r := recipeOf(job); r.tuner != nil {
		r.record(w.Setting)
		facts.Tuned = map[string]float64{r.key: w.Setting}
	}
}
