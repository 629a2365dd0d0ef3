package params

import (
	"cmp"
	"fmt"
	"slices"
)

// notIdentity lists the keys that may change when a run is resumed.
var notIdentity = []string{
	"sample.count", "train.minutes", "output.dir", "output.checkpoint_seconds",
	"parallel.grid", "parallel.device",
}

// Diff returns nil if j is the job that a run folder stores as job.toml, and
// otherwise an *Error for the first key that differs. The count, the folder,
// time limits and [parallel] may differ, and a value that j leaves to the run
// matches the stored one.
func (j *Job) Diff(stored *Job) error {
	resumed := *j
	resumed.Inherit(stored)
	ours, theirs := resumed.values(), stored.values()
	// The method, the model and the prior decide which other keys exist, so they go first.
	for _, key := range slices.Concat([]string{"sample.method", "sample.model", "prior.beta", "prior.configs"}, keys) {
		if ours[key] != theirs[key] && !slices.Contains(notIdentity, key) {
			return &Error{File: j.File, Key: key, Msg: fmt.Sprintf(
				"is %s here but %s in %s: that folder holds a different job; choose another with --out",
				cmp.Or(ours[key], "left out"), cmp.Or(theirs[key], "left out"), stored.File)}
		}
	}
	return nil
}

// Inherit fills in the values that j leaves to the run with those that the
// same job, stored, has recorded. The grid is chosen anew by each run.
func (j *Job) Inherit(stored *Job) {
	inherit(&j.Seed, stored.Seed)
	inherit(&j.Flow.Steps, stored.Flow.Steps)
	inherit(&j.Flow.Layers, stored.Flow.Layers)
	inherit(&j.Flow.Knots, stored.Flow.Knots)
	inherit(&j.Prior.Stages, stored.Prior.Stages)
	inherit(&j.Prior.Gain, stored.Prior.Gain)
	j.Flow.Integrator = cmp.Or(j.Flow.Integrator, stored.Flow.Integrator)
	inherit(&j.Train.LearningRate, stored.Train.LearningRate)
	inherit(&j.Train.Batch, stored.Train.Batch)
	inherit(&j.Sample.Thermalize, stored.Sample.Thermalize)
	inherit(&j.Sample.MDSteps, stored.Sample.MDSteps)
	inherit(&j.Sample.StepSize, stored.Sample.StepSize)
	j.Flow.Mask = cmp.Or(j.Flow.Mask, stored.Flow.Mask)
	if j.Flow.Hidden == nil {
		j.Flow.Hidden = slices.Clone(stored.Flow.Hidden)
	}
	if j.Train.Size == nil {
		j.Train.Size = slices.Clone(stored.Train.Size)
	}
	if j.Train.Init != "" { // that model brings its architecture
		j.Flow.Polyakov = j.Flow.Polyakov || stored.Flow.Polyakov
	}
	// A very short run has fewer chains by default, and keeps them when extended.
	if j.defaultChains && stored.Sample.Chains <= j.Sample.Chains {
		j.Sample.Chains = stored.Sample.Chains
	}
}

func inherit[T any](o *Optional[T], stored Optional[T]) {
	if !o.Set {
		*o = stored
	}
}
