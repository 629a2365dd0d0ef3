package run

import (
	"cmp"
	"encoding/json"
	"time"

	"latflow/decomp/comm"
	"latflow/io/model"
	"latflow/params"
	"latflow/train"
	"latflow/train/reversekl"
)

// record writes what was left to the run into the job.
func (m *couplingModel) record(o reversekl.Options) {
	a, job := m.flow.Architecture, m.job
	job.Flow.Mask, job.Flow.Hidden, job.Flow.Polyakov, job.Train.Size = a.Name, a.Hidden, a.Polyakov, o.Size
	if a.Layers > 0 {
		job.Flow.Layers = params.Some(a.Layers)
	}
	if a.Knots > 0 {
		job.Flow.Knots = params.Some(a.Knots)
	}
	o = o.WithDefaults(m.flow)
	job.Train.Batch, job.Train.LearningRate = params.Some(o.Batch), params.Some(o.LearningRate)
}

func (m *couplingModel) train() (model.Training, error) {
	// Only now is the seed known, which the first weights depend on.
	seeded, err := m.newCoupling(m.key().For("weights"))
	if err != nil {
		return model.Training{}, err
	}
	m.flow = seeded.(*couplingModel).flow
	job := m.job.Train
	defer m.keepVigil(m.trainingTime().Seconds()).end()
	o := reversekl.Options{Size: job.Size, Key: uint64(m.key().For("adam")), Kernels: m.Kernels.Name, Limit: time.Duration(job.Minutes * float64(time.Minute)),
		Iterations: job.Iterations.Value, Batch: job.Batch.Value, LearningRate: job.LearningRate.Value, Stop: m.wantsStop}
	if o.Size == nil {
		o.Size = m.flow.TrainingSize(m.job.Lattice.Size)
	}
	training := model.Training{Method: string(params.Adam), Size: o.Size}
	if err := m.checkMemory("train.size", float64(m.Threads)*float64(m.flow.Bytes(o.Size, true))); err != nil {
		return training, err
	}
	m.record(o)
	if m.saved.Training != nil {
		var state []byte
		o.Resume = new(reversekl.State)
		if err := cmp.Or(json.Unmarshal(m.saved.Training, &state), o.Resume.UnmarshalBinary(state)); err != nil {
			return training, m.damaged(err)
		}
	}
	const ticks = 100
	var halt error
	var logged time.Time
	begun := o.Resume == nil
	if begun {
		m.Progress.Stage("training", 0, ticks)
	}
	result, err := reversekl.Train(m.World, m.Threads, m.flow, o, func(p reversekl.Progress) bool {
		if !begun {
			m.Progress.Stage("training", int(ticks*p.Done), ticks)
			begun = true
		}
		m.Progress.Advance(int(ticks * p.Done))
		m.recordIteration(train.Report{Iteration: p.Iteration, Loss: p.Loss, Variance: p.Variance, ESS: p.ESS})
		if comm.Any(m.World, time.Since(logged) > 5*time.Second) {
			halt, logged = m.writeTrainingLog(), time.Now()
		}
		halt = cmp.Or(halt, m.tickWith(p.State))
		return halt != nil
	})
	if err == nil && halt == nil && result.Stopped {
		halt = cmp.Or(m.tickWith(result.State), ErrStopped)
	}
	if err := cmp.Or(err, halt); err != nil {
		return training, err
	}
	m.flow = result.Model
	return training, m.writeTrainingLog()
}

// tickWith is tick, for a checkpoint of the given state.
func (m *couplingModel) tickWith(state *reversekl.State) error {
	return m.tick(nil, func() error {
		data, err := state.MarshalBinary()
		if err == nil {
			m.saved.Training, err = json.Marshal(data)
		}
		return cmp.Or(err, m.saveCheckpoint(nil))
	})
}
