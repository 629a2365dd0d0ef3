package runfolder

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/io/table"
	"latflow/params"
)

// A Ledger keeps the tables of a locked folder in step with its checkpoint.
type Ledger struct {
	*Folder
	// Saved is the state that the next checkpoint will hold.
	Saved Checkpoint

	job     *params.Job
	threads int
	note    Notes
	layout  Layout
	// While steps are drawn again, rank 0 holds the former history, and the number of steps that its summary has published.
	former    *table.Table
	published int
	// logs are the tables that are open, on rank 0.
	logs map[string]*csvLog
	// trainingShown is when train.csv was last written.
	trainingShown time.Time
}

// A Layout says what a run's tables hold.
type Layout struct {
	// Columns names those of each table. The first is the index of a step.
	Columns map[string][]string
	// LogWeight is the place in the history of the weight that a configuration carries, or 0 if it has none.
	LogWeight int
}

// Rows are new rows, by the file of their table.
type Rows map[string][][]float64

// Open reads the checkpoint of a job, if the folder has one. Collective.
func (f *Folder) Open(job *params.Job, threads int, note Notes) (*Ledger, error) {
	l := &Ledger{Folder: f, Saved: newCheckpoint(), job: job, threads: threads, note: note}
	saved, err := ReadCheckpoint(f.world, f.Path(CheckpointFile))
	if saved == nil {
		return l, err
	}
	if saved.Job != l.identity() {
		return nil, f.Damaged(fmt.Errorf("it belongs to another run: %s", saved.Job))
	}
	l.Saved = *saved
	return l, nil
}

// identity holds what the random numbers depend on.
func (l *Ledger) identity() string {
	return fmt.Sprintf("%v on %v, %s, seed %d", l.job.Theory, decomp.NewLattice(l.job.Lattice.Size...), l.job.Sample.Method, l.job.Seed.Value)
}

// Resume puts the sampler where the checkpoint left it, and makes sure that the tables hold the checkpoint's rows. Collective.
func (l *Ledger) Resume(sampler State) error {
	if err := l.Restore(CheckpointFile, &l.Saved, sampler); err != nil {
		return err
	}
	return l.Change(func() (err error) {
		for _, name := range tableFiles() {
			err = cmp.Or(err, checkLog(l.Path(name), l.Saved.Tables[name]))
		}
		return err
	})
}

// OpenTables continues the tables after the checkpoint's rows, until CloseTables. Collective.
func (l *Ledger) OpenTables(layout Layout) error {
	l.layout, l.logs = layout, map[string]*csvLog{}
	return l.Change(func() error {
		if err := l.beginRedraw(); err != nil {
			return err
		}
		for name, columns := range layout.Columns {
			log, err := openLog(l.Path(name), l.Saved.Tables[name], columns...)
			if err != nil {
				return err
			}
			l.logs[name] = log
		}
		// A run may have been killed just after the checkpoint that ended a redraw.
		return cmp.Or(l.openWeights(), l.endRedraw())
	})
}

// CloseTables drops the rows that no checkpoint counts, if they are still waiting to be written.
func (l *Ledger) CloseTables() {
	for _, log := range l.logs {
		log.file.Close()
	}
	l.logs = nil
}

// Append adds rows, which every rank passes. The error is this rank's own.
func (l *Ledger) Append(rows Rows) (err error) {
	for name, added := range rows {
		extent := l.Saved.Tables[name]
		extent.Rows += len(added)
		if l.Saved.Tables[name] = extent; l.logs[name] != nil {
			err = cmp.Or(err, l.logs[name].write(added))
		}
	}
	return cmp.Or(err, l.writeWeights(rows[HistoryFile]))
}

// Save puts the tables on the disk, and then the checkpoint that counts their rows. Collective.
func (l *Ledger) Save(sampler State) error {
	err := l.Change(func() (err error) {
		for name, log := range l.logs {
			err = cmp.Or(err, log.sync())
			if extent, counted := l.Saved.Tables[name]; counted {
				l.Saved.Tables[name] = Extent{extent.Rows, log.written.Bytes, log.written.CRC}
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := l.Store(CheckpointFile, &l.Saved, sampler); err != nil {
		return err
	}
	return comm.OnRoot(l.world, func() error { return cmp.Or(l.endRedraw(), l.RemoveRival()) })
}

// Rival returns the checkpoint of the chains that check the run's present rows, or else a new one.
// One that is unreadable or stale only costs their steps. Collective.
func (l *Ledger) Rival() *Checkpoint {
	rival, _ := ReadCheckpoint(l.world, l.Path(RivalFile))
	if rival == nil || rival.Format < checkpointFormat || rival.Job != l.identity() || rival.Contest.Rows != l.Saved.Rows() {
		rival = new(newCheckpoint())
		rival.Facts, rival.Contest.Rows = l.Saved.Facts, l.Saved.Rows()
	}
	return rival
}

// RemoveRival removes that checkpoint. On rank 0.
func (l *Ledger) RemoveRival() error { return IgnoreMissing(os.Remove(l.Path(RivalFile))) }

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
	log, err := openLog(l.Path(weightsTable), Extent{}, table.Index, "log_weight")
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
