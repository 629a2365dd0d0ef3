package run

import (
	"cmp"
	"fmt"
	"slices"

	"latflow/coupling"
	"latflow/decomp"
	"latflow/fields"
	"latflow/io/model"
	"latflow/params"
)

// couplingModel is a coupling flow. Each sample is drawn by one thread, outside
// the engine, which then measures it as it would any other configuration.
type couplingModel struct {
	*session
	flow *coupling.Model
}

func couplingTheory(t model.Theory) (coupling.Theory, error) {
	theory := coupling.Theory{Kind: params.TheoryKind(t.Kind), Dims: t.Dimensions, Beta: t.Beta, C1: params.Action(t.Action).C1(),
		Coefficients: t.Coefficients, M2: t.M2, Lambda: t.Lambda}
	if theory.Kind == coupling.Phi4 {
		return theory, nil
	}
	group, err := params.ParseMatrixGroup(t.Group)
	theory.Group = group
	return theory, err
}

// decodeCoupling returns the flow in a file.
func decodeCoupling(file *model.File) (*coupling.Model, error) {
	theory, err := couplingTheory(file.Theory)
	if err != nil {
		return nil, err
	}
	f := file.Flow
	flow := &coupling.Model{Theory: theory, Tail: f.Tail, TrainedBeta: f.TrainedBeta, Parameters: f.Parameters,
		Architecture: coupling.Architecture{Name: f.Mask, Layers: f.Layers, Hidden: f.Hidden, Knots: f.Knots, Polyakov: f.Polyakov}}
	return flow, flow.Validate()
}

func (m *couplingModel) contents() model.Flow {
	a := m.flow.Architecture
	return model.Flow{Kind: string(params.Coupling), Mask: a.Name, Layers: a.Layers, Hidden: a.Hidden, Knots: a.Knots, Polyakov: a.Polyakov,
		Tail: m.flow.Tail, TrainedBeta: m.flow.TrainedBeta, Parameters: m.flow.Parameters}
}

func (s *session) loadCoupling(file *model.File) (flowModel, error) {
	flow, err := decodeCoupling(file)
	switch job := s.job; {
	case err != nil:
		return nil, err
	case job.Parallel.Grid != nil && decomp.Volume(decomp.Extents(job.Parallel.Grid)) > 1:
		return nil, s.refuse("parallel.grid", "a coupling flow splits by sample, never into blocks: leave the grid out")
	case job.Prior.Set:
		return nil, s.refuse("prior", "a coupling flow starts from the Haar measure, not from another coupling")
	case job.Parallel.Device != params.CPU:
		return nil, s.refuse("parallel.device", "a coupling flow runs on the CPU only")
	case job.Theory.Kind == params.Matrix:
		// The flow's workers also give the action of one matrix.
		flow.Theory.Beta, flow.Theory.Coefficients = job.Theory.Beta, job.Theory.Coefficients
	}
	return s.fitCoupling(flow)
}

func (s *session) fitCoupling(flow *coupling.Model) (flowModel, error) {
	if err := flow.Fits(s.job.Lattice.Size); err != nil {
		return nil, s.blame("lattice.size", err)
	}
	return &couplingModel{s, flow}, s.checkMemory("lattice.size", float64(s.Threads)*float64(flow.Bytes(s.job.Lattice.Size, false)))
}

// newCoupling returns the job's flow before training: the identity, or the model of train.init.
func (s *session) newCoupling(key fields.Key) (flowModel, error) {
	job := s.job.Flow
	theory, err := couplingTheory(s.modelTheory())
	if err != nil {
		return nil, err
	}
	if names := coupling.Architectures(theory); job.Mask != "" && !slices.Contains(names, job.Mask) {
		return nil, s.refuse("flow.mask", "this theory takes one of %q, not %q", names, job.Mask)
	}
	wanted := coupling.Architecture{Name: job.Mask, Layers: job.Layers.Value, Hidden: job.Hidden, Knots: job.Knots.Value, Polyakov: job.Polyakov}
	var flow *coupling.Model
	if s.job.Train.Init == "" {
		flow, err = coupling.New(theory, wanted, uint64(key))
		err = s.blame("flow", err)
	} else {
		flow, err = s.transferCoupling(theory, wanted, key)
		err = s.blame("train.init", err)
	}
	if err != nil {
		return nil, err
	}
	if size := s.job.Train.Size; size != nil {
		if err := flow.Fits(size); err != nil {
			return nil, s.blame("train.size", err)
		}
	}
	return s.fitCoupling(flow)
}

func (s *session) transferCoupling(theory coupling.Theory, wanted coupling.Architecture, key fields.Key) (*coupling.Model, error) {
	file, err := s.shareModel(s.job.Train.Init)
	if err != nil {
		return nil, err
	}
	if file.Flow.Kind != string(params.Coupling) {
		return nil, fmt.Errorf("%s is a %s flow, which cannot start a coupling flow", s.job.Train.Init, file.Flow.Kind)
	}
	start, err := decodeCoupling(file)
	if err != nil {
		return nil, err
	}
	if a := start.Architecture; cmp.Or(wanted.Name, a.Name) != a.Name || cmp.Or(wanted.Layers, a.Layers) != a.Layers || cmp.Or(wanted.Knots, a.Knots) != a.Knots ||
		wanted.Hidden != nil && !slices.Equal(wanted.Hidden, a.Hidden) || wanted.Polyakov && !a.Polyakov {
		return nil, fmt.Errorf("%s has mask = %q, layers = %d, hidden = %v, knots = %d and polyakov = %v: make [flow] agree, or leave those out",
			s.job.Train.Init, a.Name, a.Layers, a.Hidden, a.Knots, a.Polyakov)
	}
	return start.Transfer(theory, uint64(key))
}

func (m *couplingModel) calibrate() error { return nil }
