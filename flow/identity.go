package flow

import (
	"latflow/action"
	"latflow/fields"
	"latflow/io/model"
	"latflow/io/runfolder"
	"latflow/params"
	"latflow/sampler"
	"latflow/sampler/anneal"
	"latflow/sampler/crosscheck"
)

// identity is the flow that does nothing: its proposals are those of the base distribution.
type identity struct{ job *params.Job }

func (identity) Workload(shape params.Shape, samples int) action.Workload {
	return action.Workload{Shape: shape, Samples: samples}
}

func (f identity) Member(space *action.Space, _ sampler.Proposer) sampler.FlowMember {
	return sampler.NewFlowMember(f.job, space, haar{space, make([]float64, space.Samples())})
}

func (identity) Forces() int                                         { return haarForces }
func (identity) Calibrate(sampler.Host, *runfolder.Checkpoint) error { return nil }
func (identity) Calibrated() bool                                    { return true }
func (identity) Train(TrainingHost) (model.Training, error)          { return model.Training{}, nil }
func (identity) Stored() model.Flow                                  { return model.Flow{} }
func (identity) Segments() *anneal.Flow                              { return nil }
func (identity) Density() crosscheck.Density                         { return nil }

// haarForces is a low estimate of the cost of Haar links, in forces of the action.
const haarForces = 1

// haar proposes links from the Haar measure, against which log q is 0.
type haar struct {
	space *action.Space
	logQ  []float64
}

func (h haar) Propose(U action.Field, draw fields.Draw) []float64 {
	h.space.Hot(U, draw)
	return h.logQ
}
