package run

import (
	"fmt"
	"os"
	"path/filepath"

	"latflow/internal/phrase"
	"latflow/params"
	"latflow/sampler"
)

// weightsFile marks a folder of configurations that are an ensemble only with their weights.
const weightsFile = "weights.csv"

// label is what a saved configuration says of itself: see labelOfRun. A flow's one chain goes without saying,
// so that replay gives the bytes of any release.
func (s *session) label() string {
	if s.job.Prior.Set {
		return fmt.Sprintf("weighted (see %s): %s", weightsFile, theoryName(s.job.Theory))
	}
	if s.job.Sample.Method.Local() {
		return theoryName(s.job.Theory) + "; " + phrase.Count(s.job.Sample.Chains, "chain")
	}
	return theoryName(s.job.Theory)
}

func (s *session) weightsPath() string { return filepath.Join(s.folder.path(configsDir), weightsFile) }

// openWeights marks the folder of configurations as weighted, before it holds any. On rank 0.
func (l *sampling) openWeights() (err error) {
	if !l.job.Prior.Set || l.job.Output.Configs == params.NoConfigs {
		return nil
	}
	if err := os.MkdirAll(l.folder.path(configsDir), 0o777); err != nil {
		return err
	}
	if l.weights, err = openLog(l.weightsPath(), new(extent), "index", "log_weight"); err != nil {
		return err
	}
	if l.saved.Rows > 0 { // the history is the record that the checkpoint vouches for
		history, err := readTable(l.folder.path(historyFile), l.saved.Rows)
		for i := 0; err == nil && i < history.Len(); i++ {
			err = l.writeWeights([][]float64{history.Row(i)})
		}
		if err != nil {
			return err
		}
	}
	return l.weights.sync()
}

// writeWeights records those of the rows whose configurations are saved.
func (l *sampling) writeWeights(rows [][]float64) error {
	anneal, weighted := l.sampler.(*sampler.Anneal)
	var saved [][]float64
	for _, row := range rows {
		if weighted && l.saves(int(row[sampler.Index])) {
			saved = append(saved, []float64{row[sampler.Index], row[anneal.LogWeight()]})
		}
	}
	return l.weights.write(saved)
}
