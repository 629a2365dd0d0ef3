package analysis

import (
	"fmt"
	"slices"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/stats"
)

// Choices are a user's changes to the analysis.
type Choices struct {
	// Discard is the number of steps that are dropped from the start of each chain.
	Discard int
	// FlowTime, if not 0, is the time of the Wilson flow nearest which Q is taken.
	FlowTime float64
}

// A ChoiceError is a choice that the tables cannot meet.
type ChoiceError string

func (e ChoiceError) Error() string { return string(e) }

// Discard returns the tables without the first steps of each chain.
func Discard(t runfolder.Tables, steps int) (runfolder.Tables, error) {
	if steps == 0 {
		return t, nil
	}
	chains, err := sortIntoChains(t[runfolder.HistoryFile])
	if err != nil {
		return t, err
	}
	dropped, index := map[float64]bool{}, t[runfolder.HistoryFile].Column(colIndex)
	for _, rows := range chains {
		if len(rows) <= steps {
			return t, ChoiceError(fmt.Sprintf("--discard %d leaves nothing of a chain of %d steps", steps, len(rows)))
		}
		for _, row := range rows[:steps] {
			dropped[index[row]] = true
		}
	}
	without := func(whole *table.Table) *table.Table {
		if whole.Len() == 0 || whole.Column(colIndex) == nil {
			return whole
		}
		kept := table.New(whole.Names...)
		for row, index := range whole.Column(colIndex) {
			if !dropped[index] {
				kept.Append(whole.Row(row)...)
			}
		}
		return kept
	}
	rest := runfolder.Tables{}
	for name, whole := range t {
		rest[name] = without(whole)
	}
	return rest, nil
}

// Levels returns the estimates of the Monitored observables that a history has, by name. With a Prior,
// they are those at the theory's coupling, or else those of the prior itself.
func Levels(history *table.Table, ofPrior bool) (map[string]stats.Estimate, error) {
	chains, err := sortIntoChains(history)
	if err != nil {
		return nil, err
	}
	levels := map[string]stats.Estimate{}
	for _, name := range slices.DeleteFunc(Monitored(), func(name string) bool { return history.Column(name) == nil }) {
		series := chains.gather(history.Column(name))
		if logW := history.Column(colLogWeight); ofPrior {
			series = chains.gather(history.Column(priorPrefix + name))
		} else if logW != nil {
			// A few weights may rule, and the spread of the reweighted series then says nothing of a configuration's.
			level, reweighted := stats.Mean(series), stats.Mean(stats.NewWeights(chains.gather(logW)).Reweight(series))
			level.Mean, level.Error = reweighted.Mean, max(level.Error, reweighted.Error)
			levels[name] = level
			continue
		}
		levels[name] = stats.Mean(series)
	}
	return levels, nil
}
