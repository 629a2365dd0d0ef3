package analysis

import (
	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/stats"
	"latflow/params"
)

// ScaleReference is measure.ScaleReference.
func ScaleReference(g params.Group) float64 { return measure.ScaleReference(g) }

// ByChain returns the named column of a history, by chain and in order. A missing column gives nil.
func ByChain(history *table.Table, name string) (stats.Series, error) {
	chains, err := measure.SortIntoChains(history)
	if err != nil {
		return nil, err
	}
	return chains.Series(name), nil
}
