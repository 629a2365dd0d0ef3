package flow

import (
	"latflow/action"
	"latflow/coupling"
	"latflow/fields"
	"latflow/params"
	"latflow/sampler"
)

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
