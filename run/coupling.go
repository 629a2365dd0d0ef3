package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"latflow/action"
	"latflow/coupling"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/io/model"
	"latflow/params"
	"latflow/sampler"
	"latflow/train"
	"latflow/train/reversekl"
)

// couplingModel is a coupling flow. Each sample is drawn by one thread, outside
// the engine, which then measures it as it would any other configuration.
type couplingModel struct {
	*session
	flow *coupling.Model
}

func couplingTheory(t model.Theory) (coupling.Theory, error) {
	theory := coupling.Theory{Kind: coupling.Kind(t.Kind), Dims: t.Dimensions, Beta: t.Beta, C1: params.Action(t.Action).C1(),
		Coefficients: t.Coefficients, M2: t.M2, Lambda: t.Lambda}
	if theory.Kind == coupling.Phi4 {
		return theory, nil
	}
	group, err := params.ParseMatrixGroup(t.Group)
	theory.Group = fields.Group(group)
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
	o := reversekl.Options{Size: job.Size, Key: uint64(m.key().For("adam")), Kernels: m.Kernels.Name, Limit: time.Duration(job.Minutes * float64(time.Minute)),
		Iterations: job.Iterations.Value, Batch: job.Batch.Value, LearningRate: job.LearningRate.Value}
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
	begun := false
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
		halt = cmp.Or(halt, m.tick(nil, func() error {
			state, err := p.State.MarshalBinary()
			if err == nil {
				m.saved.Training, err = json.Marshal(state)
			}
			return cmp.Or(err, m.saveCheckpoint(nil))
		}))
		return halt != nil
	})
	if err := cmp.Or(err, halt); err != nil {
		return training, err
	}
	m.flow = result.Model
	return training, m.writeTrainingLog()
}

// A couplingProposer draws a batch, sample by sample.
type couplingProposer struct {
	*couplingModel
	space   *action.Space
	worker  *coupling.Worker // made at the first proposal
	values  []float64
	samples []coupling.Sample
	numbers []float64
}

func (m *couplingModel) bind(space *action.Space) sampler.Proposer {
	return &couplingProposer{couplingModel: m, space: space, samples: make([]coupling.Sample, space.Samples()), numbers: make([]float64, space.Samples())}
}

func (p *couplingProposer) Propose(U action.Field, draw fields.Draw) []float64 {
	if p.worker == nil {
		var err error
		if p.worker, err = coupling.NewWorker(p.flow, p.job.Lattice.Size, p.Kernels.Name); err != nil {
			panic(err) // the model is known to be sound, and to fit
		}
		// One matrix is measured by its eigenvalues. Its eigenvectors cost far more, and only files need them.
		if p.job.Theory.Kind != params.Matrix || p.job.Output.Configs != params.NoConfigs {
			p.values = make([]float64, p.worker.Reals())
		}
	}
	for s := range p.samples {
		p.samples[s] = p.worker.Draw(uint64(draw.Key), uint32(draw.FirstChain+s), p.values)
		if p.numbers[s] = p.samples[s].LogQ; p.values != nil {
			eachRow(p.space.Lattice(), p.values, p.space.Host(U, s).WriteRow)
		}
	}
	return p.numbers
}

// oneMatrix is the action and the meter of one matrix, which its proposer has at hand.
type oneMatrix struct{ *couplingProposer }

func (o oneMatrix) Names() []string { return []string{"trace"} }

func (o oneMatrix) Measure(_ action.Field, rows [][]float64) {
	for s, row := range rows {
		row[0] = o.samples[s].Trace
	}
}

func (o oneMatrix) Action(action.Field) []float64 {
	for s, sample := range o.samples {
		o.numbers[s] = sample.Action
	}
	return o.numbers
}
