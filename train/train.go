// Package train fits the coefficients of continuous flows, and chooses their number of steps.
package train

import (
	"math"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/luscher"
)

// A Report is the state of training after an iteration.
type Report struct {
	Iteration int
	// Loss is what the method minimises.
	Loss float64
	// Variance is that of log w, measured on fresh samples of the training lattice and scaled to the
	// target's volume. ESS is exp(-Variance), which it is if log w is normal.
	Variance, ESS float64
}

// A prober measures the weights of a flow on a team.
type prober struct {
	team     *action.Team
	theories []*action.GaugeTheory
	maps     []*luscher.Map
	U        []action.Field
}

func newProber(team *action.Team, flow *luscher.Flow, target action.Gauge, scheme integrator.Scheme) *prober {
	p := &prober{team: team}
	for _, space := range team.Members {
		p.theories = append(p.theories, target.Bind(space))
		p.maps = append(p.maps, flow.Bind(space, scheme, 0))
		p.U = append(p.U, space.NewConfiguration())
	}
	return p
}

// logWeights returns log w of the first count samples of a stream.
func (p *prober) logWeights(key fields.Key, count, steps int) (logW []float64) {
	for len(logW) < count {
		rows := p.team.Collect(count-len(logW), 1, func(m int, rows [][]float64) {
			p.maps[m].Steps = steps
			for s, logQ := range p.maps[m].Propose(p.U[m], fields.Draw{Key: key, FirstChain: len(logW) + p.team.First(m)}) {
				rows[s][0] = -logQ
			}
			for s, S := range p.theories[m].Action(p.U[m]) {
				rows[s][0] -= S
			}
		})
		for _, row := range rows {
			logW = append(logW, row[0])
		}
	}
	return logW
}

// moments returns the mean and the variance, summed in order.
func moments(x []float64) (mean, variance float64) {
	for _, v := range x {
		mean += v / float64(len(x))
	}
	for _, v := range x {
		variance += (v - mean) * (v - mean) / math.Max(1, float64(len(x)-1))
	}
	return mean, variance
}
