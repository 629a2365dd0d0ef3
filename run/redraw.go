package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
)

// A folder that has lost its checkpoint is continued by drawing its steps again from the seed.
// Its tables are set aside under this ending, and its configurations stay, until the run has caught up.
const setAside = ".old"

// formerHistory is the path of the history that is being drawn again.
func (s *session) formerHistory() string {
	if _, err := os.Stat(s.folder.path(historyFile + setAside)); err == nil {
		return s.folder.path(historyFile + setAside)
	}
	return s.folder.path(historyFile)
}

// planRedraw counts the steps in a folder without a checkpoint. A run saves one before its first step. Collective.
func (s *session) planRedraw() error {
	steps := []int64{0}
	err := s.OnRoot(func() error {
		paths, err := s.savedConfigurations()
		for index := range paths {
			steps[0] = max(steps[0], int64(index)+1)
		}
		file, missing := os.Open(s.formerHistory())
		if missing != nil {
			return cmp.Or(err, ignoreMissing(missing))
		}
		defer file.Close()
		rows, _, unread := countRows(file, math.MaxInt)
		steps[0] = max(steps[0], int64(rows))
		return cmp.Or(err, unread)
	})
	s.World.SumInt64(steps)
	if s.saved.Redrawn = int(steps[0]); err == nil && s.Sample && s.saved.Redrawn > 0 {
		s.Progress.Note("the checkpoint is gone, so the folder's %d steps are drawn again", s.saved.Redrawn)
	}
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// beginRedraw sets the tables aside, if the first new row shows that the run repeats them. On rank 0.
func (s *session) beginRedraw(first []float64) error {
	// A history without a readable row has nothing to contradict.
	if old, err := readTable(s.formerHistory(), 1); err == nil && slices.Compare(tableRow(old, 0), first) != 0 {
		return errors.Join(fmt.Errorf("%s has no checkpoint, and its first step does not come out the same again: it was drawn with other kernels "+
			"or by another version, or its history was changed. No result was touched; choose another folder with --out", s.folder.dir),
			ignoreMissing(os.Remove(s.folder.path(checkpointFile))))
	}
	for _, name := range []string{historyFile, wilsonFlowFile} {
		if _, err := os.Stat(s.folder.path(name + setAside)); err != nil {
			if err := ignoreMissing(os.Rename(s.folder.path(name), s.folder.path(name+setAside))); err != nil {
				return err
			}
		}
	}
	return nil
}

// endRedraw removes the tables that were set aside, once a checkpoint has passed them. On rank 0.
func (s *session) endRedraw() error {
	if s.saved.Redrawn == 0 || !s.saved.complete(s.saved.Redrawn) {
		return nil
	}
	return cmp.Or(ignoreMissing(os.Remove(s.folder.path(historyFile+setAside))), ignoreMissing(os.Remove(s.folder.path(wilsonFlowFile+setAside))))
}
