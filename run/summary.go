package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
	"latflow/io/lockfile"
	"latflow/measure/analysis"
	"latflow/measure/exact"
	"latflow/params"
)

// recordFacts notes what the analysis must know of the job and the machine.
func (s *session) recordFacts() {
	facts, job := &s.saved.Facts, s.job
	if s.saved.complete(job.Sample.Count) {
		return // nothing is left to do, so the run stays as it was
	}
	if before := facts.Ranks * facts.Threads; before > 0 {
		// Seconds times cores stays the cost of the run.
		for _, seconds := range []*float64{&facts.Seconds.Thermalize, &facts.Seconds.Sample, &facts.Seconds.Measure, &facts.Seconds.IO} {
			*seconds *= float64(before) / float64(s.cores())
		}
	}
	facts.Method, facts.Theory, facts.Size = string(job.Sample.Method), theoryName(job.Theory), job.Lattice.Size
	facts.Ranks, facts.Threads = s.World.Size(), s.Threads
	if job.Theory.Kind != params.Phi4 {
		facts.Group = job.Theory.Group.String()
	}
	if s.root() && facts.Exact == nil {
		// A theory without exact answers is no error.
		if answers, err := exact.ForJob(job); err == nil {
			facts.Exact, facts.ExactLogZ = answers.Values, &answers.LogZ
		}
	}
}

// finished finds a run that has ended with at least the job's count, and whose folder need not be touched.
// Its checkpoint may be gone. Collective.
func (s *session) finished() (done bool, summary *analysis.Summary, err error) {
	if !s.Sample {
		return false, nil, nil
	}
	if s.root() {
		// If either file is at fault, the attempt deals with it.
		summary, _ = ReadSummary(s.folder.dir)
		saved, _ := readCheckpoint(comm.Self(), s.folder.path(checkpointFile))
		if done = summary != nil && summary.Samples >= s.job.Sample.Count; done && saved != nil {
			done = saved.Rows == summary.Samples && saved.complete(saved.Redrawn)
		}
		if done {
			s.Progress.Note("%s holds the finished run, of %s; a larger sample.count extends it", s.folder.dir, counted(summary.Samples, "step"))
		}
	}
	if !comm.Any(s.World, done) {
		return false, nil, nil
	}
	return true, summary, s.checkModel()
}

// summarize analyses the first rows of a folder's tables, and writes summary.json. The caller has the lock.
func summarize(dir string, facts analysis.Facts, rows, flowRows int) (*analysis.Summary, error) {
	r, err := analyzeTables(dir, facts, rows, flowRows)
	if err != nil {
		return nil, err
	}
	return r.summary, r.store(dir)
}

// results are the tables of a folder, and their analysis.
type results struct {
	history, wilsonFlow *analysis.Table
	summary             *analysis.Summary
}

func analyzeTables(dir string, facts analysis.Facts, rows, flowRows int) (*results, error) {
	history, err := readTable(filepath.Join(dir, historyFile), rows)
	if err != nil {
		return nil, err
	}
	var wilsonFlow *analysis.Table
	if flowRows != 0 {
		wilsonFlow, err = readTable(filepath.Join(dir, wilsonFlowFile), flowRows)
		if err != nil && (flowRows > 0 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
	summary, err := analysis.Analyze(history, wilsonFlow, facts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	summary.Name = dir
	return &results{history, wilsonFlow, summary}, nil
}

// store writes what is made from the tables. summary.json comes last, since it marks a finished run.
func (r *results) store(dir string) error {
	text, err := json.MarshalIndent(r.summary, "", " ")
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(dir, summaryFile), append(text, '\n'))
}

// ReadSummary returns the summary in a run folder.
func ReadSummary(dir string) (*analysis.Summary, error) {
	summary := new(analysis.Summary)
	if err := readJSON(filepath.Join(dir, summaryFile), summary); err != nil {
		return nil, err
	}
	summary.Name = dir
	return summary, nil
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Analyze makes a folder's summary again from its tables. Of a run that has not ended, it
// takes the steps up to the last checkpoint. It writes nothing while a run has the folder.
func Analyze(dir string) (*analysis.Summary, error) {
	saved, _ := readCheckpoint(comm.Self(), filepath.Join(dir, checkpointFile))
	r, err := analyzeFolder(dir, saved)
	if err != nil {
		return nil, err
	}
	// The lock is held for so short a time that a starting run waits for it.
	lock, err := lockfile.Acquire(filepath.Join(dir, lockFile), 0, nil)
	if err == nil {
		defer lock.Release()
		if now, _ := readCheckpoint(comm.Self(), filepath.Join(dir, checkpointFile)); reflect.DeepEqual(now, saved) {
			return r.summary, r.store(dir)
		}
		err = lockfile.ErrHeld
	}
	if !errors.Is(err, lockfile.ErrHeld) {
		return nil, fmt.Errorf("cannot write the folder %s: %w", dir, err)
	}
	r.summary.Notes = append(r.summary.Notes, fmt.Sprintf("nothing was written, since the folder is %v", err))
	return r.summary, nil
}

// analyzeFolder takes a checkpoint that may be nil.
func analyzeFolder(dir string, saved *checkpoint) (*results, error) {
	old, err := ReadSummary(dir)
	if saved != nil && saved.Rows > 0 {
		job, _ := params.Load(filepath.Join(dir, jobFile), nil)
		switch ended := job == nil || saved.complete(job.Sample.Count); {
		case !ended:
			r, err := analyzeTables(dir, saved.Facts, saved.Rows, saved.FlowRows)
			if err == nil {
				r.summary.Notes = append(r.summary.Notes, fmt.Sprintf("the run has not ended: its last checkpoint has %d of %d steps", saved.Rows, job.Sample.Count))
			}
			return r, err
		case old == nil || old.Samples != saved.Rows:
			return analyzeTables(dir, saved.Facts, allRows, allRows)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no run with samples: it has neither %s nor a checkpoint of some", dir, summaryFile)
	} else if err != nil {
		return nil, err
	}
	return analyzeTables(dir, old.Facts, allRows, allRows)
}
