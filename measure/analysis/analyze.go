package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"latflow/internal/finite"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/stats"
)

// Analyze summarises a run. Bad values in a table make estimates unreliable;
// an error means that the tables do not describe a run.
func Analyze(tables runfolder.Tables, facts runfolder.Facts, choices Choices) (*Summary, error) {
	tables, err := Discard(tables, choices.Discard)
	if err != nil {
		return nil, err
	}
	history, err := measure.SortIntoChains(tables[runfolder.HistoryFile])
	if err != nil {
		return nil, err
	}
	s := &Summary{Format: Format, Facts: cleaned(facts), Samples: history.Len(), Chains: history.Count(), Discard: choices.Discard}
	checks, err := s.check(tables[runfolder.ChecksFile], history)
	if err != nil {
		return nil, err
	}
	ensemble := &measure.Ensemble{Facts: facts, Tables: tables, History: history,
		Local: s.local(), Discarded: facts.Thermalization.Steps + choices.Discard, FlowTime: choices.FlowTime}
	measured, err := ensemble.Quantities()
	if err != nil {
		return nil, err
	}
	s.FlowTime, s.Notes = ensemble.FlowTime, ensemble.Notes
	if facts.Prior == nil {
		s.judgeChains(diagnoseAll(measured), history, checks)
		return s, nil
	}
	prior, err := ensemble.PriorQuantities()
	if err != nil {
		return nil, err
	}
	s.judgeWeighted(diagnoseAll(prior), measured, history, checks)
	return s, nil
}

// judgeChains completes the summary of a run whose rows are Markov chains of its theory.
func (s *Summary) judgeChains(q quantities, history measure.Chains, checks checked) {
	accepted := history.Series(table.Accepted)
	if accepted != nil {
		s.Acceptance = number(accepted.Average())
	}
	var poorWeights, stuck string
	if logW := history.Series(measure.LogWeight); logW != nil {
		poorWeights = s.addWeights(logW)
	}
	if history.Column(measure.DeltaH) != nil {
		stuck = rejectionFault(accepted)
	}
	topology := s.checkTopology(q)
	s.addObservables(q, checks, cmp.Or(s.Fault, poorWeights, stuck, topology, q.unequilibrated(), checks.fault, s.StartCheck.Fault))
	s.allowForUnseenWeights(q, history, measure.ProposalPrefix)
	unsettled := s.unsettled(q)
	for i := range s.Observables {
		s.Observables[i].reject(unsettled)
	}
}

// cleaned returns a copy of the facts without the numbers that JSON cannot hold.
func cleaned(f runfolder.Facts) runfolder.Facts {
	f.Size, f.Tuned, f.Exact = slices.Clone(f.Size), maps.Clone(f.Tuned), maps.Clone(f.Exact)
	for _, m := range []map[string]float64{f.Tuned, f.Exact} {
		maps.DeleteFunc(m, func(_ string, x float64) bool { return !finite.All(x) })
	}
	if f.ExactLogZ != nil {
		f.ExactLogZ = number(*f.ExactLogZ)
	}
	if f.Integration != nil {
		i := *f.Integration
		if !finite.All(i.Mean, i.Deviation) {
			i.Mean, i.Deviation = math.MaxFloat64, math.MaxFloat64 // a diverged integration must fail its rule
		}
		f.Integration = &i
	}
	return f
}

// addObservables applies the rules to all quantities. wholeRun is a reason that holds for all of them, and for log Z.
func (s *Summary) addObservables(q quantities, checks checked, wholeRun string) {
	if checks.identity != nil {
		q[measure.SchwingerDyson] = checks.identity
	}
	for _, name := range sortedNames(q) {
		x := q[name]
		fault := cmp.Or(wholeRun, x.Fault, fluxFault(name, x.estimate, checks.slow))
		s.Observables = append(s.Observables, s.observable(name, x, fault))
	}
	s.inheritFaults(q)
	if s.LogZ != nil {
		s.LogZ.reject(wholeRun)
	}
}

// observable applies the rules of its own series to one quantity. A fault comes before them.
func (s *Summary) observable(name string, q *quantity, fault string) Observable {
	exact := s.exact(name)
	result := func(e stats.Estimate, verdict stats.Verdict) Result {
		if q.rareError > 0 {
			e.Error, verdict = max(e.Error, q.rareError), stats.Sound
		}
		if verdict == stats.Constant && exact != nil && agreeToRounding(e.Mean, *exact) {
			verdict = stats.Sound
		}
		return judge(e, exact, s.integrationBias(q), fault, seriesFault(e, verdict))
	}
	o := Observable{Name: name, Result: result(q.estimate, q.verdict), TauInt: number(q.estimate.Tau)}
	if q.estimate.Samples != s.Samples {
		o.Samples = q.estimate.Samples
	}
	if series := q.Reweighted(); series != nil {
		o.Reweighted = new(result(stats.Diagnose(series)))
		o.Reweighted.Exact = nil
	}
	return o
}

// integrationBias bounds the shift of a quantity that the error of a flow's integration causes.
func (s *Summary) integrationBias(q *quantity) float64 {
	if s.Integration == nil {
		return 0
	}
	return s.Integration.Deviation * q.estimate.Spread
}

// exact returns the known value of an observable: one of the Facts, or one that its traits fix.
func (s *Summary) exact(name string) *float64 {
	x, known := s.Exact[name]
	switch traits := measure.TraitsOf(name); {
	case known:
		return &x
	case traits.Identity:
		return new(1.0)
	case traits.Odd:
		return new(0.0)
	}
	return nil
}

// inheritFaults marks a derived observable whose input is unreliable.
func (s *Summary) inheritFaults(q quantities) {
	for i := range s.Observables {
		o := &s.Observables[i]
		for _, name := range q[o.Name].Inputs {
			input, reason := s.Observables.Find(name), name+" is unreliable"
			if input.Unreliable != "" {
				o.reject(reason)
			}
			if o.Reweighted != nil && input.Reweighted != nil && input.Reweighted.Unreliable != "" {
				o.Reweighted.reject(reason)
			}
		}
	}
}
