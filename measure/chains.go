package measure

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"latflow/internal/finite"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/stats"
)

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
