package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
	"latflow/sampler"
)

// A folder may hold steps past its checkpoint: the run was killed, or the checkpoint is an older one, or it is gone.
// Those steps are drawn again, and each is compared with the stored one. Until the run has caught up, the
// configurations stay, and the tables are kept under this ending.
const setAside = ".old"

// supersededDir, with a number, takes the steps that did not come out the same again.
const supersededDir = "superseded"

// planRedraw counts the steps that the folder holds. Collective.
func (s *session) planRedraw() error {
	steps, err := comm.FromRoot(s.World, func() (int, error) {
		paths, err := s.savedConfigurations()
		path, steps := s.formerHistory()
		if s.former = nil; steps > s.saved.Rows {
			// A killed run may have left half a row. A history that cannot be read has nothing to contradict.
			if s.former, _ = readTable(path, steps); s.former == nil || !endsLine(path) {
				steps--
				s.former, _ = readTable(path, steps)
			}
		}
		for index := range paths {
			steps = max(steps, index+1)
		}
		return steps, err
	})
	if steps > s.saved.Rows && s.Sample {
		s.saved.Redrawn = max(s.saved.Redrawn, steps)
		if s.saved.Job == "" {
			s.Progress.Note("the checkpoint is gone, so the folder's %d steps are drawn again", steps)
		} else {
			s.Progress.Note("the checkpoint has %d of the folder's %d steps, so the rest are drawn again", s.saved.Rows, steps)
		}
	}
	return err
}

// formerHistory returns the longer of the history and its copy that was set aside.
func (s *session) formerHistory() (path string, rows int) {
	for _, candidate := range []string{s.folder.path(historyFile + setAside), s.folder.path(historyFile)} {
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

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// asideTables names the tables that are set aside together.
func (s *session) asideTables() []string {
	names := []string{filepath.Join(configsDir, weightsFile)}
	for _, table := range slices.Backward(s.saved.tables()) { // the copy of the history, which marks the others, comes last
		names = append(names, table.name)
	}
	return names
}

// beginRedraw keeps a copy of the tables, if the history has rows past the checkpoint. On rank 0.
func (s *session) beginRedraw() error {
	if path, rows := s.formerHistory(); path != s.folder.path(historyFile) || rows <= s.saved.Rows {
		return nil
	}
	for _, name := range s.asideTables() {
		text, err := os.ReadFile(s.folder.path(name))
		if err == nil {
			err = atomicfile.WriteFile(s.folder.path(name+setAside), text)
		}
		if ignoreMissing(err) != nil {
			return err
		}
	}
	return nil
}

// checkRedrawn compares new rows with the stored ones, before their files are replaced. Collective.
func (s *session) checkRedrawn(rows [][]float64) error {
	if s.saved.Rows >= s.saved.Redrawn {
		return nil
	}
	kept, err := comm.FromRoot(s.World, func() (string, error) {
		for _, row := range rows {
			if index := int(row[sampler.Index]); index < s.former.Len() && slices.Compare(s.former.Row(index), row) != 0 {
				if summary, err := ReadSummary(s.folder.dir); err == nil && index < summary.Drawn() {
					return "", s.abandonRedraw(index)
				}
				return s.supersede()
			}
		}
		return "", nil
	})
	if kept != "" {
		s.Progress.Note("from step %d on the run comes out otherwise, as with other kernels; the former steps are kept in %s", s.saved.Rows, kept)
		s.saved.Redrawn, s.former = 0, nil
	}
	return err
}

// abandonRedraw puts back the tables of a run whose results stand, and returns the refusal.
func (s *session) abandonRedraw(index int) error {
	err := fmt.Errorf("%s has no checkpoint of its last step, and step %d does not come out the same again: it was drawn with other kernels "+
		"or by another version, or its history was changed. No result was touched; choose another folder with --out", s.folder.dir, index)
	for _, name := range s.asideTables() {
		err = errors.Join(err, ignoreMissing(os.Rename(s.folder.path(name+setAside), s.folder.path(name))))
	}
	if s.saved.Rows == 0 {
		err = errors.Join(err, ignoreMissing(os.Remove(s.folder.path(checkpointFile))))
	}
	return err
}

// supersede moves the former tables, and the configurations that are yet to be drawn again, into a new subfolder.
func (s *session) supersede() (dir string, err error) {
	for n := 1; dir == "" || exists(dir); n++ {
		dir = s.folder.path(fmt.Sprint(supersededDir, "-", n))
	}
	paths, err := s.savedConfigurations()
	err = cmp.Or(err, os.MkdirAll(filepath.Join(dir, configsDir), 0o777))
	for index, path := range paths {
		if index >= s.saved.Rows && err == nil {
			err = os.Rename(path, filepath.Join(dir, configsDir, filepath.Base(path)))
		}
	}
	for _, name := range s.asideTables() {
		err = cmp.Or(err, ignoreMissing(os.Rename(s.folder.path(name+setAside), filepath.Join(dir, name))))
	}
	return dir, err
}

// endRedraw removes the tables that were set aside, once a checkpoint has passed them. On rank 0.
func (s *session) endRedraw() (err error) {
	if s.saved.complete(s.saved.Redrawn) {
		for _, name := range s.asideTables() {
			err = cmp.Or(err, ignoreMissing(os.Remove(s.folder.path(name+setAside))))
		}
	}
	return err
}

// isRedrawing reports whether a folder's tables lack steps that are being drawn again.
func isRedrawing(dir string) bool { return exists(filepath.Join(dir, historyFile+setAside)) }
