package flow

import (
	"cmp"

	"latflow/coupling"
	"latflow/io/model"
	"latflow/params"
	"latflow/sampler"
	"latflow/train"
	"latflow/train/reversekl"
)

// record writes what was left to the run into the job.
func (f *couplingFlow) record(o reversekl.Options) {
	a, job := f.flow.Architecture, f.Job
	job.Flow.Mask, job.Flow.Hidden, job.Flow.Polyakov, job.Train.Size = a.Name, a.Hidden, a.Polyakov, o.Size
	if a.Layers > 0 {
		job.Flow.Layers = params.Some(a.Layers)
	}
	if a.Knots > 0 {
		job.Flow.Knots = params.Some(a.Knots)
	}
	o = o.WithDefaults(f.flow)
	job.Train.Batch, job.Train.LearningRate = params.Some(o.Batch), params.Some(o.LearningRate)
}

func (f *couplingFlow) Train(host TrainingHost) (model.Training, error) {
	job, key := f.Job.Train, sampler.Key(f.Job)
	// Only now is the seed known, which the first weights depend on.
	seeded, err := f.newCoupling(key.For("weights"))
	if err != nil {
		return model.Training{}, err
	}
	f.flow = seeded.flow
	o := reversekl.Options{Size: job.Size, Key: uint64(key.For("adam")), Kernels: f.Kernels, Limit: trainingLimit(f.Job),
		Iterations: job.Iterations.Value, Batch: job.Batch.Value, LearningRate: job.LearningRate.Value, Stop: host.Halted}
	if o.Size == nil {
		o.Size = f.flow.TrainingSize(f.Job.Lattice.Size)
	}
	training := model.Training{Method: string(params.Adam), Size: o.Size}
	if err := f.Fits("train.size", float64(f.Threads)*float64(f.flow.Bytes(o.Size, true))); err != nil {
		return training, err
	}
	f.record(o)
	err = host.Saved(func(state []byte) error {
		o.Resume = new(reversekl.State)
		return o.Resume.UnmarshalBinary(state)
	})
	if err == nil {
		f.flow, err = f.descend(host, o)
	}
	return training, err
}

// descend runs Adam, and shows the host each iteration.
func (f *couplingFlow) descend(host TrainingHost, o reversekl.Options) (*coupling.Model, error) {
	var halt error
	begun := o.Resume == nil
	if begun {
		host.Stage("training", 0, ticks)
	}
	result, err := reversekl.Train(f.World, f.Threads, f.flow, o, func(p reversekl.Progress) bool {
		if !begun {
			host.Stage("training", int(ticks*p.Done), ticks)
			begun = true
		}
		host.Advance(int(ticks * p.Done))
		halt = cmp.Or(host.Log(train.Report{Iteration: p.Iteration, Loss: p.Loss, Variance: p.Variance, ESS: p.ESS}), host.Tick(true, p.State.MarshalBinary))
		return halt != nil
	})
	if err := cmp.Or(err, halt); err != nil {
		return nil, err
	}
	if result.Stopped { // within an iteration
		return nil, cmp.Or(host.Tick(false, result.State.MarshalBinary), sampler.ErrStopped)
	}
	return result.Model, nil
}
