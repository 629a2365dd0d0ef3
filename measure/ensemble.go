package measure

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"latflow/internal/finite"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/stats"
)

// The columns that samplers add to a history.
const (
	LogWeight = "log_weight"
	DeltaH    = "delta_h"
	// ProposalPrefix marks the observables of a flow's proposals, and PriorPrefix those of a run's prior.
	ProposalPrefix = "proposal_"
	PriorPrefix    = "prior_"
)

// An Ensemble is a stored run, as its observables read it.
type Ensemble struct {
	runfolder.Facts
	Tables  runfolder.Tables
	History Chains
	// Local says that a local method made the chains, which began Discarded steps before their first rows.
	Local     bool
	Discarded int
	// FlowTime is the time of the Wilson flow nearest which Q is wanted, or 0. Quantities sets it to the time taken.
	FlowTime float64
	// Notes are what the observables have to tell the user.
	Notes []string
}

// A ChoiceError is a user's choice that the tables cannot meet.
type ChoiceError string

func (e ChoiceError) Error() string { return string(e) }

// Quantities returns all that the tables measure at the theory's coupling, and all that derives from it.
func (e *Ensemble) Quantities() (Quantities, error) {
	var weights *stats.Weights
	if logW := e.History.Series(LogWeight); logW != nil {
		weights = new(stats.NewWeights(logW))
	} else if e.Prior != nil {
		return nil, e.History.Require(runfolder.HistoryFile, LogWeight)
	}
	// With a prior, the configurations that are measured are themselves those that have the weights.
	q, weighted := Quantities{}, ProposalPrefix
	if e.Prior != nil {
		weighted = ""
	}
	for _, name := range e.columns() {
		q[name] = &Quantity{Chain: e.History.Series(name), proposal: e.History.Series(weighted + name), weights: weights}
	}
	return q, e.derive(q)
}

// PriorQuantities returns those of the run's prior.
func (e *Ensemble) PriorQuantities() (Quantities, error) {
	q := Quantities{}
	for _, name := range e.columns() {
		q[name] = &Quantity{Chain: e.History.Series(PriorPrefix + name)}
	}
	prior := &Ensemble{Facts: e.Facts, History: e.History} // the other tables are of the theory's coupling
	return q, prior.derive(q)
}

func (e *Ensemble) derive(q Quantities) error {
	for _, d := range Descriptions() {
		if err := d.derive(q, e); err != nil {
			return err
		}
	}
	return nil
}

// columns names the observables of the history.
func (e *Ensemble) columns() []string {
	ofSampler := []string{table.Index, table.Chain, table.Accepted, LogWeight, DeltaH}
	return slices.DeleteFunc(slices.Clone(e.History.Names), func(name string) bool {
		if e.Prior != nil {
			return e.History.Column(PriorPrefix+name) == nil
		}
		return slices.Contains(ofSampler, name) || strings.HasPrefix(name, ProposalPrefix)
	})
}

// Chains is a table whose rows are arranged by chain, and in each by index.
type Chains struct {
	*table.Table
	rows [][]int
}

// SortIntoChains arranges a history.
func SortIntoChains(history *table.Table) (Chains, error) {
	if history.Len() == 0 {
		return Chains{}, errors.New("history.csv has no rows")
	}
	if err := history.Require(runfolder.HistoryFile, table.Index, table.Chain); err != nil {
		return Chains{}, err
	}
	index, chain := history.Column(table.Index), history.Column(table.Chain)
	rows := make([]int, len(index))
	for row := range rows {
		if !finite.All(index[row], chain[row]) {
			return Chains{}, fmt.Errorf("history.csv: row %d has index %g and chain %g", row+1, index[row], chain[row])
		}
		rows[row] = row
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(index[a], index[b]) })
	byChain := make(map[float64][]int)
	for i, row := range rows {
		if i > 0 && index[row] == index[rows[i-1]] {
			return Chains{}, fmt.Errorf("history.csv has the index %.0f twice", index[row])
		}
		byChain[chain[row]] = append(byChain[chain[row]], row)
	}
	c := Chains{Table: history}
	for _, id := range slices.Sorted(maps.Keys(byChain)) {
		c.rows = append(c.rows, byChain[id])
	}
	return c, nil
}

// Count is the number of chains.
func (c Chains) Count() int { return len(c.rows) }

// Series returns a column by chain. A missing column gives nil.
func (c Chains) Series(name string) stats.Series {
	column := c.Column(name)
	if column == nil {
		return nil
	}
	s := make(stats.Series, len(c.rows))
	for r, rows := range c.rows {
		s[r] = make([]float64, len(rows))
		for i, row := range rows {
			s[r][i] = column[row]
		}
	}
	return s
}

// Match arranges a table that has rows for some steps of a history. It returns that table and the history, each with
// one row for every step that they share.
func (c Chains) Match(t *table.Table) (own, history Chains) {
	place := map[float64]int{}
	for row, index := range t.Column(table.Index) {
		place[index] = row
	}
	own, history = Chains{t, make([][]int, len(c.rows))}, Chains{c.Table, make([][]int, len(c.rows))}
	index := c.Column(table.Index)
	for r, rows := range c.rows {
		for _, row := range rows {
			if at, there := place[index[row]]; there {
				own.rows[r], history.rows[r] = append(own.rows[r], at), append(history.rows[r], row)
			}
		}
	}
	return own, history
}
