package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"latflow/io/runfolder"
	"latflow/measure/stats"
)

// priorPrefix marks the columns that hold the observables of a run's prior.
const priorPrefix = "prior_"

// A Stage is log(Z_β/Z_prior) on the way to the theory's coupling.
type Stage struct {
	Stage int     `json:"stage"`
	Beta  float64 `json:"beta"`
	LogZ  Result  `json:"log_z"`
}

// analyzeWeighted completes the summary of a run with a Prior.
func (s *Summary) analyzeWeighted(t runfolder.Tables, chains chainRows, choices Choices, checks *checked) error {
	history := t[runfolder.HistoryFile]
	if err := history.Require("history.csv", colLogWeight); err != nil {
		return err
	}
	column := func(name string) stats.Series { return chains.gather(history.Column(name)) }
	weights, poor := s.addWeights(column(colLogWeight))
	start, end := quantities{}, quantities{}
	for _, name := range history.Names {
		if own, ok := strings.CutPrefix(name, priorPrefix); ok && column(own) != nil {
			start[own] = &quantity{chain: column(name)}
			end[own] = &quantity{chain: column(own), proposal: column(own), weights: weights}
		}
	}
	if t[runfolder.WilsonFlowFile].Len() > 0 {
		if err := s.addWeightedFlow(end, t, chains, choices.FlowTime); err != nil {
			return err
		}
	}
	if err := cmp.Or(start.addDerived(s.Size), end.addDerived(s.Size)); err != nil {
		return err
	}
	priorFault := cmp.Or(s.Fault, s.priorFault(start))

	// Whether Q moves shows in its plain values. All else is reweighted.
	names, topology := slices.SortedFunc(maps.Keys(end), compareNames), quantities{}
	for name, q := range end {
		plain := *q
		if reweighted := q.reweighted(); reweighted != nil {
			*q = quantity{chain: reweighted, inputs: q.inputs, fault: q.fault}
		}
		q.estimate, q.verdict = stats.Diagnose(q.chain)
		if topology[name] = q; name == "q" {
			plain.estimate, plain.verdict = stats.Diagnose(plain.chain)
			topology[name] = &plain
		}
	}
	frozen := s.checkTopology(topology)
	if q := end["q"]; q != nil {
		q.rareError = topology["q"].rareError
	}
	wholeRun := cmp.Or(poor, priorFault, frozen, end.unequilibrated(names), checks.fault, s.StartCheck.Fault)
	s.addObservables(end, checks, wholeRun)
	for i := range s.Observables {
		o := &s.Observables[i]
		if o.Reweighted = new(o.Result); start[o.Name] != nil {
			o.Difference = s.difference(o, start[o.Name], end[o.Name])
		}
		o.Reweighted.Exact = nil
	}
	s.LogZ.reject(wholeRun)
	s.allowForUnseenWeights(column, "")
	s.addStages(column, cmp.Or(priorFault, frozen, checks.fault, s.StartCheck.Fault))
	return nil
}

// priorFault judges the prior as a run of its own, and returns the reason if that taints all that comes from it.
func (s *Summary) priorFault(start quantities) string {
	prior := &Summary{Facts: runfolder.Facts{Size: s.Size, Group: s.Group, Beta: s.Prior.Beta, Exact: s.Prior.Exact, Thermalization: s.Thermalization}}
	if s.Prior.Chain {
		prior.Method = "heatbath"
	}
	for _, q := range start {
		q.estimate, q.verdict = stats.Diagnose(q.chain)
	}
	reason := cmp.Or(prior.checkTopology(start), start.unequilibrated(slices.SortedFunc(maps.Keys(start), compareNames)), prior.unsettled(start))
	if reason != "" {
		reason += " (in the prior)"
	}
	return reason
}

// difference is an observable at the theory's coupling less the same at the prior's, from pairs of configurations.
func (s *Summary) difference(o *Observable, start, end *quantity) *Result {
	e, verdict := stats.Diagnose(stats.Derive(func(m []float64) float64 { return m[0] - m[1] }, end.chain, start.chain))
	var exact *float64
	if before, known := s.Prior.Exact[o.Name]; known && o.Exact != nil {
		exact = new(*o.Exact - before)
	}
	if rare := math.Hypot(start.rareError, end.rareError); rare > 0 {
		e.Error, verdict = max(e.Error, rare), stats.Sound
	}
	bias := 0.0
	if s.Integration != nil {
		bias = s.Integration.Deviation * end.estimate.Spread
	}
	return new(judge(e, exact, bias, o.Unreliable, seriesFault(e, verdict)))
}

// addStages adds log Z at the marks. The last is the run's own.
func (s *Summary) addStages(column func(string) stats.Series, fault string) {
	for _, mark := range s.Prior.Marks {
		stage := Stage{mark.Stage, mark.Beta, *s.LogZ}
		if mark.Stage < s.Prior.Stages {
			logW := column(colLogWeight + "_" + strconv.Itoa(mark.Stage))
			if logW == nil {
				continue
			}
			stage.LogZ = s.logZ(s.weigh(logW), mark.ExactLogZ, float64(mark.Stage)/float64(s.Prior.Stages), fault)
		}
		s.Stages = append(s.Stages, stage)
	}
}

// addWeightedFlow adds the observables of the Wilson flow, with the weights of the configurations that were flowed.
func (s *Summary) addWeightedFlow(q quantities, t runfolder.Tables, chains chainRows, chargeTime float64) error {
	c, err := gatherCurves(t[runfolder.WilsonFlowFile], t[runfolder.HistoryFile], chains)
	if err != nil {
		return err
	}
	weights := s.weigh(newSubset(t[runfolder.WilsonFlowFile], t[runfolder.HistoryFile], chains).history.gather(t[runfolder.HistoryFile].Column(colLogWeight)))
	for k, energy := range c.energy {
		c.energy[k] = weights.Reweight(energy)
	}
	added := quantities{}
	if err := s.addWilsonFlow(added, c, chargeTime); err != nil {
		return err
	}
	for name, x := range added {
		if name != "t0" && name != "w0" { // those come from the reweighted energy
			x.proposal, x.weights = x.chain, weights.Weights
		}
		x.fault, q[name] = cmp.Or(x.fault, weights.poor), x
	}
	return nil
}
