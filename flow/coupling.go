package flow

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/coupling"
	"latflow/fields"
	"latflow/io/model"
	"latflow/io/runfolder"
	"latflow/params"
	"latflow/sampler"
	"latflow/sampler/anneal"
	"latflow/sampler/crosscheck"
)

// couplingFlow is a coupling flow. Each sample is drawn by one thread, outside
// the engine, which then measures it as it would any other configuration.
type couplingFlow struct {
	*Builder
	flow *coupling.Model
}

func (b *Builder) fitCoupling(flow *coupling.Model) (*couplingFlow, error) {
	size := b.Job.Lattice.Size
	if err := flow.Fits(size); err != nil {
		return nil, b.Job.Blame("lattice.size", err)
	}
	return &couplingFlow{b, flow}, b.Fits("lattice.size", float64(b.Threads)*float64(flow.Bytes(size, false)))
}

// newCoupling returns the job's flow before training: the identity, or the model of train.init.
func (b *Builder) newCoupling(key fields.Key) (*couplingFlow, error) {
	job := b.Job
	if names := coupling.Architectures(job.Theory); job.Flow.Mask != "" && !slices.Contains(names, job.Flow.Mask) {
		return nil, job.Refuse("flow.mask", "this theory takes one of %q, not %q", names, job.Flow.Mask)
	}
	wanted := coupling.Architecture{Name: job.Flow.Mask, Layers: job.Flow.Layers.Value, Hidden: job.Flow.Hidden, Knots: job.Flow.Knots.Value, Polyakov: job.Flow.Polyakov}
	var flow *coupling.Model
	var err error
	if job.Train.Init == "" {
		flow, err = coupling.New(job.Theory, wanted, uint64(key))
		err = job.Blame("flow", err)
	} else {
		flow, err = b.transferCoupling(wanted, key)
		err = job.Blame("train.init", err)
	}
	if err == nil && job.Train.Size != nil {
		err = job.Blame("train.size", flow.Fits(job.Train.Size))
	}
	if err != nil {
		return nil, err
	}
	return b.fitCoupling(flow)
}

func (b *Builder) transferCoupling(wanted coupling.Architecture, key fields.Key) (*coupling.Model, error) {
	file, theory, err := b.readInit()
	if err != nil {
		return nil, err
	}
	start, err := decodeCoupling(theory, file.Flow)
	if err != nil {
		return nil, err
	}
	if a := start.Architecture; cmp.Or(wanted.Name, a.Name) != a.Name || cmp.Or(wanted.Layers, a.Layers) != a.Layers || cmp.Or(wanted.Knots, a.Knots) != a.Knots ||
		wanted.Hidden != nil && !slices.Equal(wanted.Hidden, a.Hidden) || wanted.Polyakov && !a.Polyakov {
		return nil, fmt.Errorf("%s has mask = %q, layers = %d, hidden = %v, knots = %d and polyakov = %v: make [flow] agree, or leave those out",
			b.Job.Train.Init, a.Name, a.Layers, a.Hidden, a.Knots, a.Polyakov)
	}
	return start.Transfer(b.Job.Theory, uint64(key))
}

// couplingForces is what the networks of even a small flow cost, in forces of the action.
const couplingForces = 20

func (f *couplingFlow) Forces() int                                         { return couplingForces }
func (f *couplingFlow) Stored() model.Flow                                  { return encodeCoupling(f.flow) }
func (f *couplingFlow) Calibrate(sampler.Host, *runfolder.Checkpoint) error { return nil }
func (f *couplingFlow) Calibrated() bool                                    { return true }
func (f *couplingFlow) Segments() *anneal.Flow                              { return nil }

func (f *couplingFlow) Workload(shape params.Shape, samples int) action.Workload {
	return action.Workload{Shape: shape, Samples: samples, Alone: true, Serial: true}
}

// Density is nil for one matrix, which has no local chain.
func (f *couplingFlow) Density() crosscheck.Density {
	if f.Job.Theory.Kind == params.Matrix {
		return nil
	}
	return func(space *action.Space) func(action.Field) float64 {
		weigh := couplingModel{f.flow}.Weigher(space)
		return func(U action.Field) float64 {
			if w, err := weigh(U); err == nil {
				return w.LogQ
			}
			return math.Inf(-1)
		}
	}
}

// A couplingProposer draws a batch, sample by sample.
type couplingProposer struct {
	*couplingFlow
	space   *action.Space
	worker  *coupling.Worker // made at the first proposal
	values  []float64
	samples []coupling.Sample
	numbers []float64
}

func (f *couplingFlow) Member(space *action.Space) sampler.FlowMember {
	p := &couplingProposer{couplingFlow: f, space: space, samples: make([]coupling.Sample, space.Samples()), numbers: make([]float64, space.Samples())}
	if f.Job.Theory.Kind == params.Matrix {
		return sampler.FlowMember{Theory: oneMatrix{p}, Proposer: p, Meter: oneMatrix{p}}
	}
	return sampler.NewFlowMember(f.Job, space, p)
}

func (p *couplingProposer) Propose(U action.Field, draw fields.Draw) []float64 {
	if p.worker == nil {
		var err error
		if p.worker, err = coupling.NewWorker(p.flow, p.Job.Lattice.Size, p.Kernels); err != nil {
			panic(err) // the model is known to be sound, and to fit
		}
		// One matrix is measured by its eigenvalues. Its eigenvectors cost far more, and only files need them.
		if p.Job.Theory.Kind != params.Matrix || p.Job.Output.Configs != params.NoConfigs {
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
