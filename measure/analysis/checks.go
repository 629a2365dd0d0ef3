package analysis

import (
	"cmp"
	"fmt"
	"math"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/stats"
	"latflow/params"
)

// The columns of checks.csv that hold the two sides of the Schwinger-Dyson identity ⟨∂S·∂S⟩ = ⟨ΔS⟩.
const (
	SquaredForce = "force2"
	Laplacian    = "laplacian"
)

const schwingerDyson = "schwinger_dyson"

// A subset is a table that has a row for some steps of a history.
type subset struct {
	*table.Table
	// own and history give the rows of those steps in the two tables.
	own, history chainRows
}

func newSubset(table, history *table.Table, chains chainRows) subset {
	place := map[float64]int{}
	for row, index := range table.Column(colIndex) {
		place[index] = row
	}
	s, index := subset{table, make(chainRows, len(chains)), make(chainRows, len(chains))}, history.Column(colIndex)
	for r, rows := range chains {
		for _, row := range rows {
			if at, there := place[index[row]]; there {
				s.own[r], s.history[r] = append(s.own[r], at), append(s.history[r], row)
			}
		}
	}
	return s
}

func (s subset) column(name string) stats.Series { return s.own.gather(s.Column(name)) }

// checked is what checks.csv tells of a run.
type checked struct {
	// identity is the estimate of schwinger_dyson, or nil without checks.
	identity *quantity
	// fault is the reason if that taints the whole run.
	fault string
	slow  []slowFlux
}

func (s *Summary) check(t runfolder.Tables, chains chainRows) (*checked, error) {
	if t[runfolder.ChecksFile].Len() == 0 {
		return &checked{}, nil
	}
	if err := t[runfolder.ChecksFile].Require("checks.csv", colIndex); err != nil {
		return nil, err
	}
	c, checks := &checked{}, newSubset(t[runfolder.ChecksFile], t[runfolder.HistoryFile], chains)
	// A flow from the Haar measure proposes every flux.
	if s.Method != string(params.MethodFlow) || s.Prior != nil {
		c.slow = s.slowFluxes(checks, chains.gather(t[runfolder.HistoryFile].Column("plaquette")).Average())
	}
	if t[runfolder.ChecksFile].Column(SquaredForce) != nil && t[runfolder.ChecksFile].Column(Laplacian) != nil { // files have no action
		c.identity, c.fault = s.identity(checks, checks.history.gather(t[runfolder.HistoryFile].Column(colLogWeight)))
	}
	return c, nil
}

// identity estimates schwinger_dyson, with the weights if there are any, and returns the reason if it is not 1.
func (s *Summary) identity(checks subset, logW stats.Series) (ratio *quantity, fault string) {
	force, laplacian, poor := checks.column(SquaredForce), checks.column(Laplacian), ""
	if logW != nil {
		// The whole history shows whether the weights are sound. Enough of them must be among the checked ones.
		weights := stats.NewWeights(logW)
		force, laplacian = weights.Reweight(force), weights.Reweight(laplacian)
		if effective := float64(logW.Len()) * math.Exp(-weights.LogVariance()); !(effective >= stats.MinTimes) {
			poor = "too few effective samples were checked" + needs(2*stats.MinTimes*float64(s.Samples)/effective, s.Samples)
		}
	}
	// The ratio is linearised about 1, so its pull is that of the difference of the two sides, however noisy they are.
	scale := stats.Mean(laplacian)
	ratio = &quantity{chain: stats.Derive(func(m []float64) float64 { return 1 + (m[0]-m[1])/scale.Mean }, force, laplacian), fault: poor}
	ratio.estimate, ratio.verdict = stats.Diagnose(ratio.chain)
	if e := ratio.estimate; poor == "" && 2*e.Samples >= stats.MinTimes && math.Abs(e.Mean-1) > maxPull*e.Error {
		fault = fmt.Sprintf("not in equilibrium: %s is %.4g, not 1", schwingerDyson, e.Mean)
	}
	if !(scale.Mean > leastSignal*scale.Error) {
		ratio.fault = cmp.Or(ratio.fault, lostInNoise)
	}
	return ratio, fault
}
