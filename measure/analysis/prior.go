package analysis

import (
	"cmp"
	"maps"
	"math"
	"strconv"

	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/stats"
	"latflow/params"
)

// A Stage is log(Z_β/Z_prior) on the way to the theory's coupling.
type Stage struct {
	Stage int     `json:"stage"`
	Beta  float64 `json:"beta"`
	LogZ  Result  `json:"log_z"`
}

// judgeWeighted completes the summary of a run with a Prior, from the quantities at the start and at the end of its stages.
func (s *Summary) judgeWeighted(start quantities, measured measure.Quantities, history measure.Chains, checks checked) {
	end := quantities{}
	for name, q := range measured {
		reweighted := measure.Quantity{Chain: q.Reweighted(), Inputs: q.Inputs, IsVariance: q.IsVariance, Fault: q.Fault}
		if reweighted.Chain == nil { // it derives from series that have the weights already
			reweighted.Chain = q.Chain
		}
		if q.LogWeights != nil {
			reweighted.Fault = cmp.Or(q.Fault, s.weigh(q.LogWeights).poor)
		}
		end[name] = diagnose(reweighted)
	}
	// Whether Q moves shows in its plain values.
	topology := maps.Clone(end)
	if q := measured[measure.Charge]; q != nil {
		topology[measure.Charge] = diagnose(*q)
	}
	priorFault, frozen := cmp.Or(s.Fault, s.priorFault(start)), s.checkTopology(topology)
	if q := end[measure.Charge]; q != nil {
		q.rareError, q.Fault = topology[measure.Charge].rareError, cmp.Or(q.Fault, topology[measure.Charge].Fault)
	}
	poor := s.addWeights(history.Series(measure.LogWeight))
	s.addObservables(end, checks, cmp.Or(poor, priorFault, frozen, end.unequilibrated(), checks.fault, s.StartCheck.Fault))
	for i := range s.Observables {
		o := &s.Observables[i]
		if start[o.Name] != nil {
			o.Difference = s.difference(o, start[o.Name], end[o.Name])
		}
		o.Reweighted = new(o.Result)
		o.Reweighted.Exact = nil
	}
	s.allowForUnseenWeights(end, history, "")
	s.addStages(history, cmp.Or(priorFault, frozen, checks.fault, s.StartCheck.Fault))
}

// priorFault judges the prior as a run of its own, and returns the reason if that taints all that comes from it.
func (s *Summary) priorFault(start quantities) string {
	prior := &Summary{Facts: runfolder.Facts{Size: s.Size, Group: s.Group, Beta: s.Prior.Beta, Exact: s.Prior.Exact, Thermalization: s.Thermalization}}
	if s.Prior.Chain {
		prior.Method = string(params.Heatbath)
	}
	reason := cmp.Or(prior.checkTopology(start), start.unequilibrated(), prior.unsettled(start))
	if reason != "" {
		reason += " (in the prior)"
	}
	return reason
}

// difference is an observable at the theory's coupling less the same at the prior's, from pairs of configurations.
func (s *Summary) difference(o *Observable, start, end *quantity) *Result {
	e, verdict := stats.Diagnose(stats.Derive(func(m []float64) float64 { return m[0] - m[1] }, end.Chain, start.Chain))
	var exact *float64
	if before, known := s.Prior.Exact[o.Name]; known && o.Exact != nil {
		exact = new(*o.Exact - before)
	}
	if rare := math.Hypot(start.rareError, end.rareError); rare > 0 {
		e.Error, verdict = max(e.Error, rare), stats.Sound
	}
	return new(judge(e, exact, s.integrationBias(end), o.Unreliable, seriesFault(e, verdict)))
}

// addStages adds log Z at the marks. The last is the run's own.
func (s *Summary) addStages(history measure.Chains, fault string) {
	for _, mark := range s.Prior.Marks {
		stage := Stage{mark.Stage, mark.Beta, *s.LogZ}
		if mark.Stage < s.Prior.Stages {
			logW := history.Series(measure.LogWeight + "_" + strconv.Itoa(mark.Stage))
			if logW == nil {
				continue
			}
			stage.LogZ = s.logZ(s.weigh(logW), mark.ExactLogZ, float64(mark.Stage)/float64(s.Prior.Stages), fault)
		}
		s.Stages = append(s.Stages, stage)
	}
}
