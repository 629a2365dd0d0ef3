package train

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/luscher"
)

// A pause is called between pieces of work with the fraction that is done. Its error ends the work.
type pause func(fraction float64) error

// A prober draws samples from a flow on a team, and measures their weights.
type prober struct {
	Couplings
	team    *action.Team
	flow    *luscher.Flow // with a model of its own, so that it can try other coefficients
	members []probe
}

type probe struct {
	theory *action.GaugeTheory
	flow   *luscher.Map
	U      action.Field
	prior  *chain // nil for the Haar prior
}

func newProber(team *action.Team, flow *luscher.Flow, c Couplings, scheme integrator.Scheme) *prober {
	p := &prober{Couplings: c, team: team, flow: &luscher.Flow{Model: flow.Clone(), Basis: flow.Basis, Program: flow.Program}}
	for _, space := range team.Members {
		member := probe{theory: c.Bind(space), flow: p.flow.Bind(space, scheme, 0), U: space.NewConfiguration()}
		if c.Start != 0 {
			member.prior = newChain(space, c)
		}
		p.members = append(p.members, member)
	}
	return p
}

// usualSteps is enough fourth-order steps to tell the variance of log w.
func (p *prober) usualSteps() int {
	return 1 + int(math.Ceil(1.5*math.Abs(p.Beta-p.Start)*(1-8*p.C1)/float64(p.flow.Algebra.N)))
}

// draw returns a row for each of the first count samples of a stream. Its last element is ℓ = -log w. If more is
// not nil, it fills the others from the member's flowed links. Sample i comes from chain i mod Chains of the prior.
func (p *prober) draw(key fields.Key, count, steps, width int, more func(member int, rows [][]float64), pause pause) ([][]float64, error) {
	all, chains, done := make([][]float64, count), min(count, Chains), 0
	if p.Start == 0 {
		chains = count
	}
	for first := 0; first < chains; first += p.team.Size() {
		here := min(chains-first, p.team.Size())
		if p.Start != 0 {
			p.team.Each(here, func(m int) { p.members[m].prior.restart(key, first+p.team.First(m)) })
		}
		for at := first; at < count; at += chains {
			done += copy(all[at:], p.team.Collect(min(here, count-at), width, func(m int, rows [][]float64) {
				p.members[m].propose(fields.Draw{Key: key, FirstChain: first + p.team.First(m)}, steps, rows)
				if more != nil {
					more(m, rows)
				}
			}))
			if err := pause(float64(done) / float64(count)); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// propose adds ℓ = S_1(U_1) - S_0(U_0) + ∫ ΔS̃ dt to the last element of each row.
func (p probe) propose(draw fields.Draw, steps int, rows [][]float64) {
	add := func(sign float64, values []float64) {
		for s, row := range rows {
			row[len(row)-1] += sign * values[s]
		}
	}
	if space := p.theory.On(); p.prior == nil {
		space.Hot(p.U, draw)
	} else {
		p.prior.advance(0)
		space.Copy(p.U, p.prior.U)
		add(-1, p.prior.theory.Action(p.U))
	}
	add(1, p.flow.Transport(p.U, 0, 1, steps))
	add(1, p.theory.Action(p.U))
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
