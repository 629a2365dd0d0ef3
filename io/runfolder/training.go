package runfolder

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"latflow/decomp/comm"
	"latflow/io/table"
)

// trainingInterval is the time between two writings of train.csv, which is replaced whole.
const trainingInterval = 5 * time.Second

// LogTraining adds a line to the checkpoint, so that none is lost or repeated, and now and then writes train.csv. Collective.
func (l *Ledger) LogTraining(iteration int, spent time.Duration, loss, variance, ess float64) error {
	l.Saved.TrainingLog = append(l.Saved.TrainingLog, fmt.Sprint(iteration, ",", float64(spent.Milliseconds())/1000, ",", loss, ",", variance, ",", ess))
	if !comm.Any(l.world, time.Since(l.trainingShown) > trainingInterval) {
		return nil
	}
	return l.WriteTraining()
}

// WriteTraining brings train.csv up to date. Collective.
func (l *Ledger) WriteTraining() error {
	l.trainingShown = time.Now()
	lines := append([]string{"iteration,seconds,loss,log_weight_variance,ess"}, l.Saved.TrainingLog...)
	return l.Write(TrainingFile, []byte(strings.Join(lines, "\n")+"\n"))
}

// ReadTraining returns a folder's train.csv, or nil if it has none.
func ReadTraining(dir string) (*table.Table, error) {
	table, err := ReadTable(filepath.Join(dir, TrainingFile), AllRows)
	return table, IgnoreMissing(err)
}
