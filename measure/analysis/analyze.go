package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/stats"
)

// Analyze summarises a run. Bad values in a table make estimates unreliable;
// an error means that the tables do not describe a run.
func Analyze(t runfolder.Tables, facts runfolder.Facts, choices Choices) (*Summary, error) {
	t, err := Discard(t, choices.Discard)
	if err != nil {
		return nil, err
	}
	history := t[runfolder.HistoryFile]
	chains, err := sortIntoChains(history)
	if err != nil {
		return nil, err
	}
	if choices.FlowTime != 0 && t[runfolder.WilsonFlowFile].Len() == 0 {
		return nil, ChoiceError("--flow-time needs Wilson flows, and there are none")
	}
	s := &Summary{Format: Format, Facts: cleaned(facts), Samples: history.Len(), Chains: len(chains), Discard: choices.Discard}
	checks, err := s.check(t, chains)
	if err != nil {
		return nil, err
	}
	if facts.Prior != nil {
		return s, s.analyzeWeighted(t, chains, choices, checks)
	}
	column := func(name string) stats.Series { return chains.gather(history.Column(name)) }
	if accepted := column(colAccepted); accepted != nil {
		s.Acceptance = number(accepted.Average())
	}

	var weights *stats.Weights
	var poorFlow string
	if logW := column(colLogWeight); logW != nil {
		weights, poorFlow = s.addWeights(logW)
	}
	q := quantities{}
	for _, name := range history.Names {
		switch {
		case name == colIndex, name == colChain, name == colAccepted, name == colLogWeight, strings.HasPrefix(name, proposalPrefix):
		case name == colDeltaH:
			q[expMinusDeltaH] = &quantity{chain: column(name).Map(func(dH float64) float64 { return math.Exp(-dH) })}
		default:
			q[name] = &quantity{chain: column(name), proposal: column(proposalPrefix + name), weights: weights}
		}
	}
	if t[runfolder.WilsonFlowFile].Len() > 0 {
		curves, err := gatherCurves(t[runfolder.WilsonFlowFile], history, chains)
		if err != nil {
			return nil, err
		}
		if err := s.addWilsonFlow(q, s.settledFlows(curves), choices.FlowTime); err != nil {
			return nil, err
		}
	}
	if err := q.addDerived(facts.Size); err != nil {
		return nil, err
	}

	names := slices.SortedFunc(maps.Keys(q), compareNames)
	for _, name := range names {
		q[name].estimate, q[name].verdict = stats.Diagnose(q[name].chain)
	}
	topology := s.checkTopology(q)
	var stuck string
	if column(colDeltaH) != nil {
		stuck = rejectionFault(column(colAccepted))
	}
	wholeRun := cmp.Or(facts.Fault, poorFlow, stuck, topology, q.unequilibrated(names), checks.fault, facts.StartCheck.Fault)
	s.addObservables(q, checks, wholeRun)
	s.allowForUnseenWeights(column, proposalPrefix)
	unsettled := s.unsettled(q)
	for i := range s.Observables {
		s.Observables[i].reject(unsettled)
	}
	if s.LogZ != nil {
		s.LogZ.reject(wholeRun)
	}
	return s, nil
}

// cleaned returns a copy of the facts without the numbers that JSON cannot hold.
func cleaned(f runfolder.Facts) runfolder.Facts {
	f.Size, f.Tuned, f.Exact = slices.Clone(f.Size), maps.Clone(f.Tuned), maps.Clone(f.Exact)
	for _, m := range []map[string]float64{f.Tuned, f.Exact} {
		maps.DeleteFunc(m, func(_ string, x float64) bool { return !finite(x) })
	}
	if f.ExactLogZ != nil {
		f.ExactLogZ = number(*f.ExactLogZ)
	}
	if f.Integration != nil {
		i := *f.Integration
		if !finite(i.Mean) || !finite(i.Deviation) {
			i.Mean, i.Deviation = math.MaxFloat64, math.MaxFloat64 // a diverged integration must fail its rule
		}
		f.Integration = &i
	}
	return f
}

// chainRows lists the rows of a table by chain, in the order of their index.
type chainRows [][]int

func sortIntoChains(history *table.Table) (chainRows, error) {
	if history.Len() == 0 {
		return nil, errors.New("history.csv has no rows")
	}
	if err := history.Require("history.csv", colIndex, colChain); err != nil {
		return nil, err
	}
	index, chain := history.Column(colIndex), history.Column(colChain)
	rows := make([]int, len(index))
	for row := range rows {
		if !finite(index[row]) || !finite(chain[row]) {
			return nil, fmt.Errorf("history.csv: row %d has index %g and chain %g", row+1, index[row], chain[row])
		}
		rows[row] = row
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(index[a], index[b]) })
	byChain := make(map[float64][]int)
	for i, row := range rows {
		if i > 0 && index[row] == index[rows[i-1]] {
			return nil, fmt.Errorf("history.csv has the index %.0f twice", index[row])
		}
		byChain[chain[row]] = append(byChain[chain[row]], row)
	}
	var chains chainRows
	for _, id := range slices.Sorted(maps.Keys(byChain)) {
		chains = append(chains, byChain[id])
	}
	return chains, nil
}

// ByChain returns the named column of a history, by chain and in order. A missing column gives nil.
func ByChain(history *table.Table, name string) (stats.Series, error) {
	column := history.Column(name)
	if column == nil {
		return nil, nil
	}
	chains, err := sortIntoChains(history)
	if err != nil {
		return nil, err
	}
	return chains.gather(column), nil
}

// gather arranges a column by chain. A missing column gives nil.
func (c chainRows) gather(column []float64) stats.Series {
	if column == nil {
		return nil
	}
	s := make(stats.Series, len(c))
	for r, rows := range c {
		s[r] = make([]float64, len(rows))
		for i, row := range rows {
			s[r][i] = column[row]
		}
	}
	return s
}

// addObservables applies the rules to all quantities.
func (s *Summary) addObservables(q quantities, checks *checked, wholeRun string) {
	if checks.identity != nil {
		q[schwingerDyson] = checks.identity
	}
	for _, name := range slices.SortedFunc(maps.Keys(q), compareNames) {
		q[name].fault = cmp.Or(q[name].fault, s.fluxFault(name, q[name].estimate, checks.slow))
		s.Observables = append(s.Observables, s.observable(name, q[name], wholeRun))
	}
	s.inheritFaults(q)
}

// observable applies the rules to one quantity. wholeRun is a reason that holds for all of them.
func (s *Summary) observable(name string, q *quantity, wholeRun string) Observable {
	e, exact := q.estimate, s.exact(name)
	o := Observable{Name: name, TauInt: number(e.Tau)}
	if e.Samples != s.Samples {
		o.Samples = e.Samples
	}
	bias := 0.0
	if s.Integration != nil {
		bias = s.Integration.Deviation * e.Spread
	}
	result := func(e stats.Estimate, verdict stats.Verdict) Result {
		if q.rareError > 0 {
			e.Error, verdict = max(e.Error, q.rareError), stats.Sound
		}
		if verdict == stats.Constant && exact != nil && agreeToRounding(e.Mean, *exact) {
			verdict = stats.Sound
		}
		return judge(e, exact, bias, wholeRun, q.fault, seriesFault(e, verdict))
	}
	o.Result = result(e, q.verdict)
	if series := q.reweighted(); series != nil {
		o.Reweighted = new(result(stats.Diagnose(series)))
		o.Reweighted.Exact = nil
	}
	return o
}

// exact returns the known value of an observable: one of the Facts, or one that an identity fixes.
func (s *Summary) exact(name string) *float64 {
	if x, ok := s.Exact[name]; ok {
		return &x
	}
	switch name {
	case expMinusDeltaH, schwingerDyson:
		return new(1.0)
	case "phi": // the action is even
		return new(0.0)
	}
	return nil
}

// inheritFaults marks a derived observable whose input is unreliable.
func (s *Summary) inheritFaults(q quantities) {
	for i := range s.Observables {
		o := &s.Observables[i]
		for _, name := range q[o.Name].inputs {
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
