package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/luscher"
)

// A pause is called between pieces of work with the fraction that is done. Its error ends the work.
// A piece that was halted on the way is of no use, and the pause after it always fails.
type pause func(fraction float64) error

// A prober draws samples from a flow on a team, and measures their weights.
type prober struct {
	action.Path
	team    *action.Team
	flow    *luscher.Flow // with a model of its own, so that it can try other coefficients
	members []probe
	// stages is the number of equal parts of the flow, between which the links take sweeps, as they do in a run.
	stages int
}

type probe struct {
	theory *action.PathTheory
	flow   *luscher.Map
	U      action.Field
	base   *chain // of the flow's base; nil for the Haar measure
	sweeps *chain // of U, between stages
}

func newProber(team *action.Team, flow *luscher.Flow, c action.Path, scheme integrator.Scheme, halt func() bool) *prober {
	p := &prober{Path: c, team: team, stages: 1,
		flow: &luscher.Flow{Model: flow.Clone(), Basis: flow.Basis, Program: flow.Program, Halt: halt}}
	for _, space := range team.Members {
		member := probe{theory: c.Bind(space), flow: p.flow.Bind(space, scheme, 0), U: space.NewConfiguration()}
		if c.Start != 0 {
			member.base = newChain(space, c, 1, halt)
		}
		p.members = append(p.members, member)
	}
	return p
}

// inStages returns the prober that climbs a ladder, with the given overrelaxation in each stage. The two cannot draw at once.
func (p *prober) inStages(stages, overrelax int) *prober {
	if stages == 1 {
		return p
	}
	staged := *p
	staged.stages, staged.members = stages, slices.Clone(p.members)
	for m, member := range staged.members {
		sweeps := newChain(member.theory.On(), p.Path, overrelax, p.flow.Halt)
		staged.members[m].sweeps, staged.members[m].U = sweeps, sweeps.U
	}
	return &staged
}

// mostTrainingSteps keeps the cost of a sample from growing with β. A flow that needs more is too poor to use.
const mostTrainingSteps = 64

// usualSteps is enough fourth-order steps to tell the variance of log w.
func (p *prober) usualSteps() int {
	const perCoupling = 1.5 // the velocity grows with the change of β/N
	return min(1+int(math.Ceil(perCoupling*math.Abs(p.Beta-p.Start)*p.FreeStiffness()/float64(p.flow.Algebra.N))), mostTrainingSteps)
}

// A stageHook is called with a member's links at the end of each stage, where its theory has that coupling.
type stageHook func(member int, from, to float64, steps int, rows [][]float64)

// draw returns a row for each of the first count samples of a stream. Its last element is ℓ = -log w. If more is
// not nil, it fills the others. The stages share the steps. Sample i comes from chain i mod Chains of the base.
func (p *prober) draw(key fields.Key, count, steps, width int, more stageHook, pause pause) ([][]float64, error) {
	all, chains, done := make([][]float64, count), min(count, Chains), 0
	if p.Start == 0 {
		chains = count
	}
	for first := 0; first < chains; first += p.team.Size() {
		here := min(chains-first, p.team.Size())
		if p.Start != 0 {
			p.team.Each(here, func(m int) { p.members[m].base.restart(key, first+p.team.First(m)) })
		}
		for at := first; at < count; at += chains {
			done += copy(all[at:], p.team.Collect(min(here, count-at), width, func(m int, rows [][]float64) {
				p.propose(m, fields.Draw{Key: key, FirstChain: at + p.team.First(m)}, steps, more, rows)
			}))
			if err := pause(float64(done) / float64(count)); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// propose adds ℓ to the last element of each row. A stage from t to t' gives it S_t'(U_t') - S_t(U_t) + ∫ ΔS̃ dt.
func (p *prober) propose(member int, draw fields.Draw, steps int, more stageHook, rows [][]float64) {
	add := func(sign float64, values []float64) {
		for s, row := range rows {
			row[len(row)-1] += sign * values[s]
		}
	}
	m := p.members[member]
	if space := m.theory.On(); m.base == nil {
		space.Hot(m.U, draw)
	} else {
		m.base.advance(0)
		space.Copy(m.U, m.base.U)
		add(-1, m.base.theory.Action(m.U))
	}
	steps = (steps + p.stages - 1) / p.stages
	for k := range p.stages {
		from, to := float64(k)/float64(p.stages), float64(k+1)/float64(p.stages)
		if k > 0 {
			m.sweeps.next = fields.Draw{Key: draw.Key.For("stages"), FirstChain: draw.FirstChain, Step: k}
			m.sweeps.step(from, false)
			add(-1, m.theory.Action(m.U))
		}
		add(1, m.flow.Transport(m.U, from, to, steps))
		m.theory.MoveTo(to)
		add(1, m.theory.Action(m.U))
		if more != nil {
			more(member, from, to, steps, rows)
		}
	}
}

// logWeights returns log w of the first count samples of a stream.
func (p *prober) logWeights(key fields.Key, count, steps int, pause pause) (logW []float64, err error) {
	rows, err := p.draw(key, count, steps, 1, nil, pause)
	for _, row := range rows {
		logW = append(logW, -row[0])
	}
	return logW, err
}

// variance is that of log w with the given coefficients. It is infinite if the flow blows up.
func (p *prober) variance(theta [][]float64, key fields.Key, count, steps int, pause pause) (float64, error) {
	p.flow.Theta = theta
	logW, err := p.logWeights(key, count, steps, pause)
	if _, variance := moments(logW); !math.IsNaN(variance) {
		return variance, err
	}
	return math.Inf(1), err
}

// moments returns the mean and the variance, which is 0 for one sample.
func moments(x []float64) (mean, variance float64) {
	if len(x) == 1 {
		return x[0], 0
	}
	return stat.MeanVariance(x, nil)
}

// staged returns the prober for the plan's stages, or for fewer if those are many or open.
//
// A flow fitted to n stages is right only at their n ends, and may swing between them. With as many stages as
// it has functions of time it cannot, and the variance of any longer ladder is that of this one, scaled.
func (t *trainer) staged(whole *prober) *prober {
	const many = 8
	stages := max(many, t.flow.TimeTerms())
	if t.Stages > 0 {
		stages = min(stages, t.Stages)
	}
	return whole.inStages(stages, t.Overrelax)
}

// share is the part of a flow's variance that another must stay under, to replace it. In stages,
// least squares is nearly the best there is, and a gain within the noise of a verdict is as likely a loss.
func (p *prober) share() float64 {
	const beyondNoise = 0.9
	if p.stages > 1 {
		return beyondNoise
	}
	return 1
}
