package analysis

import (
	"fmt"
	"maps"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure"
)

// Choices are a user's changes to the analysis.
type Choices struct {
	// Discard is the number of steps that are dropped from the start of each chain.
	Discard int
	// FlowTime, if not 0, is the time of the Wilson flow nearest which Q is taken.
	FlowTime float64
}

// A ChoiceError is a choice that the tables cannot meet.
type ChoiceError = measure.ChoiceError

// Discard returns the tables without the first steps of each chain.
func Discard(tables runfolder.Tables, steps int) (runfolder.Tables, error) {
	if steps == 0 {
		return tables, nil
	}
	history, err := measure.SortIntoChains(tables[runfolder.HistoryFile])
	if err != nil {
		return nil, err
	}
	dropped := map[float64]bool{}
	for _, chain := range history.Series(table.Index) {
		if len(chain) <= steps {
			return nil, ChoiceError(fmt.Sprintf("--discard %d leaves nothing of a chain of %d steps", steps, len(chain)))
		}
		for _, index := range chain[:steps] {
			dropped[index] = true
		}
	}
	rest := maps.Clone(tables)
	for name, whole := range tables {
		if whole.Len() == 0 || whole.Column(table.Index) == nil {
			continue
		}
		rest[name] = table.New(whole.Names...)
		for row, index := range whole.Column(table.Index) {
			if !dropped[index] {
				rest[name].Append(whole.Row(row)...)
			}
		}
	}
	return rest, nil
}
