package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
	"latflow/measure/analysis"
	"latflow/measure/exact"
	"latflow/params"
)

// recordFacts notes what the analysis must know of the job and the machine.
func (s *session) recordFacts() {
	facts, job := &s.saved.Facts, s.job
	if s.saved.Rows == job.Sample.Count {
		return // nothing is left to do, so the run stays as it was
	}
	facts.Method, facts.Theory, facts.Size = string(job.Sample.Method), theoryName(job.Theory), job.Lattice.Size
	facts.Ranks, facts.Threads = s.World.Size(), s.Threads
	if job.Theory.Kind == params.Gauge {
		facts.Group = job.Theory.Group.String()
	}
	if s.root() && facts.Exact == nil {
		// A theory without exact answers is no error.
		if answers, err := exact.ForJob(job); err == nil {
			facts.Exact, facts.ExactLogZ = answers.Values, &answers.LogZ
		}
	}
}

// finishedWithoutCheckpoint finds a run whose checkpoint was deleted after it had ended. Collective.
func (s *session) finishedWithoutCheckpoint() (done bool, summary *analysis.Summary, err error) {
	if s.saved.Sampler != nil {
		return false, nil, nil
	}
	text, err := s.readOptional(s.folder.dir, summaryFile)
	if text == nil {
		return false, nil, err
	}
	if err := json.Unmarshal(text, &summary); err != nil {
		return false, nil, fmt.Errorf("%s: %w", s.folder.path(summaryFile), err)
	}
	if summary.Samples < s.job.Sample.Count {
		s.Progress.Note("the checkpoint is gone, so the first %d steps are drawn again", summary.Samples)
		return false, nil, nil
	}
	s.job.Sample.Count = summary.Samples
	if !s.root() {
		summary = nil
	}
	return true, summary, s.folder.writeJob(s.job)
}

// summarize analyses the first rows of a folder's tables, and writes summary.json.
func summarize(dir string, facts analysis.Facts, rows, flowRows int) (*analysis.Summary, error) {
	history, err := readTable(filepath.Join(dir, historyFile), rows)
	if err != nil {
		return nil, err
	}
	wilsonFlow, err := readTable(filepath.Join(dir, wilsonFlowFile), flowRows)
	if err != nil && (flowRows > 0 || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	summary, err := analysis.Analyze(history, wilsonFlow, facts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	text, err := json.MarshalIndent(summary, "", " ")
	if err != nil {
		return nil, err
	}
	summary.Name = dir
	return summary, atomicfile.WriteFile(filepath.Join(dir, summaryFile), append(text, '\n'))
}

// ReadSummary returns the summary in a run folder.
func ReadSummary(dir string) (*analysis.Summary, error) {
	path := filepath.Join(dir, summaryFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	summary := new(analysis.Summary)
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), summary); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	summary.Name = dir
	return summary, nil
}

// Analyze makes a folder's summary again from its tables. Of a run that
// has not ended, it takes the steps up to the last checkpoint.
func Analyze(dir string) (*analysis.Summary, error) {
	old, err := ReadSummary(dir)
	saved, _ := readCheckpoint(comm.Self(), filepath.Join(dir, checkpointFile))
	switch {
	case saved != nil && saved.Rows > 0 && (old == nil || saved.Rows > old.Samples):
		return summarize(dir, saved.Facts, saved.Rows, saved.FlowRows)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s holds no run with samples: it has neither %s nor a checkpoint of some", dir, summaryFile)
	case err != nil:
		return nil, err
	}
	return summarize(dir, old.Facts, allRows, allRows)
}
