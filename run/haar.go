package run

import (
	"latflow/action"
	"latflow/fields"
	"latflow/io/model"
	"latflow/sampler"
)

// prior is the flow that does nothing: its proposals are Haar-distributed.
type prior struct {
	space *action.Space
	logQ  []float64
}

func (prior) bind(space *action.Space) sampler.Proposer {
	return prior{space, make([]float64, space.Samples())}
}
func (prior) train() (model.Training, error) { return model.Training{}, nil }
func (prior) contents() model.Flow           { return model.Flow{} }
func (prior) calibrate() error               { return nil }

func (p prior) Propose(U action.Field, draw fields.Draw) []float64 {
	p.space.Hot(U, draw)
	return p.logQ
}
