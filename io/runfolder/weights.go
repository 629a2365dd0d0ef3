package runfolder

import (
	"os"
	"path/filepath"

	"latflow/params"
)

// weightsTable lists the weights of the saved configurations. No checkpoint counts its rows: it is made anew from the history.
var weightsTable = filepath.Join(ConfigsDir, WeightsFile)

// openWeights marks the folder of configurations as weighted, before it holds any. On rank 0.
func (l *Ledger) openWeights() error {
	if l.layout.LogWeight == 0 || l.job.Output.Configs == params.NoConfigs {
		return nil
	}
	if err := os.MkdirAll(l.Path(ConfigsDir), 0o777); err != nil {
		return err
	}
	log, err := openLog(l.Path(weightsTable), Extent{}, "index", "log_weight")
	if err != nil {
		return err
	}
	if l.logs[weightsTable] = log; l.Saved.Rows() > 0 {
		history, err := ReadTable(l.Path(HistoryFile), l.Saved.Rows())
		for i := 0; err == nil && i < history.Len(); i++ {
			err = l.writeWeights([][]float64{history.Row(i)})
		}
		if err != nil {
			return err
		}
	}
	return log.sync()
}

// writeWeights records those rows of the history whose configurations are saved.
func (l *Ledger) writeWeights(history [][]float64) error {
	log := l.logs[weightsTable]
	if log == nil {
		return nil
	}
	var saved [][]float64
	for _, row := range history {
		if Saves(l.job, int(row[0])) {
			saved = append(saved, []float64{row[0], row[l.layout.LogWeight]})
		}
	}
	return log.write(saved)
}
