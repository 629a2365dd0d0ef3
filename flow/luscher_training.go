package flow

import (
	"bytes"
	"encoding/gob"
	"strings"
	"time"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/io/model"
	"latflow/params"
	"latflow/sampler"
	"latflow/train"
)

func (f *luscherFlow) Train(host TrainingHost) (model.Training, error) {
	// The terms are local, so their coefficients carry over from the smallest lattices on which few of them wrap around.
	const extent2D, extentAbove2D = 6, 4
	job := &f.Job.Train
	if job.Method == params.TrainNone {
		return model.Training{Method: string(job.Method)}, nil
	}
	if job.Size == nil {
		job.Size = sampler.Shrunk(f.Job, max(sampler.ByDims(f.Job, extent2D, extentAbove2D, extentAbove2D), f.plan.Model.MinExtent())).Size
	}
	limit := trainingLimit(f.Job)
	trainer := &trainer{Builder: f.Builder, host: host, ends: time.Now().Add(limit - host.Spent())}
	if err := host.Saved(func(data []byte) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(&trainer.state) }); err != nil {
		return model.Training{}, err
	}
	f.plan.Key, f.plan.Limit, trainer.found = sampler.Key(f.Job).For("training"), limit, trainer.state.Kept()
	flow, err := train.Train(f.plan, trainer, &trainer.state)
	if err != nil {
		return model.Training{}, err
	}
	f.flow, f.compiled = flow, flow
	var methods []string
	for _, method := range trainer.state.Methods {
		methods = append(methods, string(method))
	}
	if len(methods) == 0 {
		methods = []string{string(params.TrainNone)}
		host.Note("training found nothing better than the flow that it began with, within train.minutes")
	}
	return model.Training{Method: strings.Join(methods, ", "), Size: job.Size}, nil
}

func trainingLimit(job *params.Job) time.Duration {
	return time.Duration(job.Train.Minutes * float64(time.Minute))
}

// A trainer is the train.Host of a job.
type trainer struct {
	*Builder
	host  TrainingHost
	state train.State
	found train.Kept // by this attempt
	ends  time.Time  // of train.minutes
}

// Team splits the training lattices by sample, or by the job's grid if they are large enough for it.
func (t *trainer) Team() (*action.Team, error) {
	const leastBlock = 4 // sites along an axis; a thinner block is mostly halo
	w := action.Workload{Shape: t.Job.Shape(), Samples: train.Chains, Resident: true, Grid: t.Job.Parallel.Grid}
	w.Shape.Size = t.Job.Train.Size
	for mu, ranks := range t.Job.Parallel.Grid {
		if extent := w.Shape.Size[mu]; extent%ranks != 0 || ranks > 1 && extent/ranks < leastBlock {
			w.Grid = nil
		}
	}
	return t.host.Team(w)
}

func (t *trainer) Fits(bytes float64) error { return t.Builder.Fits("flow.order", bytes) }

func (t *trainer) Begin(name string) { t.host.Stage(name, 0, ticks) }

func (t *trainer) Tick(fraction float64) error {
	t.host.Advance(int(ticks * fraction))
	return t.host.Tick(t.state.Kept() != t.found, func() ([]byte, error) {
		var data bytes.Buffer
		err := gob.NewEncoder(&data).Encode(&t.state)
		return data.Bytes(), err
	})
}

func (t *trainer) Late(ahead time.Duration) bool {
	return comm.Any(t.World, time.Until(t.ends) < ahead)
}

func (t *trainer) Halted(ahead time.Duration) bool {
	return time.Until(t.ends) < ahead || t.host.Halted()
}

func (t *trainer) Log(r train.Report) error { return t.host.Log(r) }
