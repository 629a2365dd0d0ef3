package runfolder

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
)

// A folder may hold steps past its checkpoint: the run was killed, or the checkpoint is an older one, or it is gone.
// Those steps are drawn again, and each is compared with the stored one. Until the run has caught up, the
// configurations stay, and the tables are kept under this ending.
const setAside = ".old"

// supersededDir, with a number, takes the steps that did not come out the same again.
const supersededDir = "superseded"

// PlanRedraw counts the steps that the folder holds. Its summary has published some of them, which must come out the same. Collective.
func (l *Ledger) PlanRedraw(published func(dir string) int) error {
	steps, err := comm.FromRoot(l.world, func() (int, error) {
		paths, err := l.savedConfigurations()
		path, steps := l.formerHistory()
		if l.former = nil; steps > l.Saved.Rows() {
			l.published = published(l.Dir)
			// A killed run may have left half a row. A history that cannot be read has nothing to contradict.
			if l.former, _ = ReadTable(path, steps); l.former == nil || !endsLine(path) {
				steps--
				l.former, _ = ReadTable(path, steps)
			}
		}
		for index := range paths {
			steps = max(steps, index+1)
		}
		return steps, err
	})
	if steps > l.Saved.Rows() {
		l.Saved.Redrawn = max(l.Saved.Redrawn, steps)
		if l.Saved.Job == "" {
			l.note("the checkpoint is gone, so the folder's %d steps are drawn again", steps)
		} else {
			l.note("the checkpoint has %d of the folder's %d steps, so the rest are drawn again", l.Saved.Rows(), steps)
		}
	}
	return err
}

// formerHistory returns the longer of the history and its copy that was set aside.
func (l *Ledger) formerHistory() (path string, rows int) {
	for _, candidate := range []string{l.Path(HistoryFile + setAside), l.Path(HistoryFile)} {
		if file, err := os.Open(candidate); err == nil {
			if found, _, _ := countRows(file, math.MaxInt); found > rows { // checkLog reports a table that cannot be read
				path, rows = candidate, found
			}
			file.Close()
		}
	}
	return path, rows
}

func endsLine(path string) bool {
	text, _ := os.ReadFile(path)
	return len(text) > 0 && text[len(text)-1] == '\n'
}

// asideTables names the tables that are set aside together.
func asideTables() []string {
	names := append(tableFiles(), weightsTable)
	slices.Reverse(names) // the copy of the history, which marks the others, comes last
	return names
}

// beginRedraw keeps a copy of the tables, if the history has rows past the checkpoint. On rank 0.
func (l *Ledger) beginRedraw() error {
	if path, rows := l.formerHistory(); path != l.Path(HistoryFile) || rows <= l.Saved.Rows() {
		return nil
	}
	for _, name := range asideTables() {
		text, err := os.ReadFile(l.Path(name))
		if err == nil {
			err = atomicfile.WriteFile(l.Path(name+setAside), text)
		}
		if IgnoreMissing(err) != nil {
			return err
		}
	}
	return nil
}

// CheckRedrawn compares new rows with the stored ones, before their files are replaced. Collective.
func (l *Ledger) CheckRedrawn(rows [][]float64) error {
	if l.Saved.Rows() >= l.Saved.Redrawn {
		return nil
	}
	kept, err := comm.FromRoot(l.world, func() (string, error) {
		for _, row := range rows {
			if index := int(row[0]); index < l.former.Len() && slices.Compare(l.former.Row(index), row) != 0 {
				if index < l.published {
					return "", l.abandonRedraw(index)
				}
				return l.supersede()
			}
		}
		return "", nil
	})
	if kept != "" {
		l.note("from step %d on the run comes out otherwise, as with other kernels; the former steps are kept in %s", l.Saved.Rows(), kept)
		l.Saved.Redrawn, l.former = 0, nil
	}
	return err
}

// abandonRedraw puts back the tables of a run whose results stand, and returns the refusal.
func (l *Ledger) abandonRedraw(index int) error {
	err := fmt.Errorf("%s has no checkpoint of its last step, and step %d does not come out the same again: it was drawn with other kernels "+
		"or by another version, or its history was changed. No result was touched; choose another folder with --out", l.Dir, index)
	for _, name := range asideTables() {
		err = errors.Join(err, IgnoreMissing(os.Rename(l.Path(name+setAside), l.Path(name))))
	}
	if l.Saved.Rows() == 0 {
		err = errors.Join(err, IgnoreMissing(os.Remove(l.Path(CheckpointFile))))
	}
	return err
}

// supersede moves the former tables, and the configurations that are yet to be drawn again, into a new subfolder.
func (l *Ledger) supersede() (dir string, err error) {
	for n := 1; dir == "" || Exists(dir); n++ {
		dir = l.Path(fmt.Sprint(supersededDir, "-", n))
	}
	paths, err := l.savedConfigurations()
	err = cmp.Or(err, os.MkdirAll(filepath.Join(dir, ConfigsDir), 0o777))
	for index, path := range paths {
		if index >= l.Saved.Rows() && err == nil {
			err = os.Rename(path, filepath.Join(dir, ConfigsDir, filepath.Base(path)))
		}
	}
	for _, name := range asideTables() {
		err = cmp.Or(err, IgnoreMissing(os.Rename(l.Path(name+setAside), filepath.Join(dir, name))))
	}
	return dir, err
}

// endRedraw removes the tables that were set aside, once a checkpoint has passed them. On rank 0.
func (l *Ledger) endRedraw() (err error) {
	if l.Saved.Complete(l.Saved.Redrawn) {
		for _, name := range asideTables() {
			err = cmp.Or(err, IgnoreMissing(os.Remove(l.Path(name+setAside))))
		}
	}
	return err
}

// IsRedrawing reports whether a folder's tables lack steps that are being drawn again.
func IsRedrawing(dir string) bool { return Exists(filepath.Join(dir, HistoryFile+setAside)) }
