// Package results keeps the summary of a run folder: it makes it from the tables, stores it and reads it.
package results

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/measure/exact"
	"latflow/measure/interleaving"
	"latflow/params"
)

// Read returns the summary in a run folder.
func Read(dir string) (*analysis.Summary, error) {
	summary := new(analysis.Summary)
	if err := runfolder.ReadJSON(filepath.Join(dir, runfolder.SummaryFile), summary); err != nil {
		return nil, err
	}
	summary.Name = dir
	return summary, nil
}

// Published counts the steps of a folder's summary. Without one, it is 0.
func Published(dir string) int {
	if summary, err := Read(dir); err == nil {
		return summary.Drawn()
	}
	return 0
}

// store writes summary.json, which marks a finished run.
func store(summary *analysis.Summary) error {
	return runfolder.WriteJSON(filepath.Join(summary.Name, runfolder.SummaryFile), summary)
}

// Summarize analyses the rows that a checkpoint counts or, if that is nil, all rows, and writes summary.json. The caller has the lock.
func Summarize(dir string, facts runfolder.Facts, saved *runfolder.Checkpoint) (*analysis.Summary, error) {
	summary, err := analyzeTables(dir, facts, saved, analysis.Choices{})
	if err != nil {
		return nil, err
	}
	return summary, store(summary)
}

func analyzeTables(dir string, facts runfolder.Facts, saved *runfolder.Checkpoint, choices analysis.Choices) (*analysis.Summary, error) {
	tables, err := runfolder.ReadTables(dir, saved)
	if err != nil {
		return nil, err
	}
	// A prior's files may alternate between chains that only their observables show.
	if chains := tables[runfolder.HistoryFile].Column("chain"); facts.Prior != nil && !facts.Prior.Chain && len(chains) > 0 && slices.Max(chains) == 0 {
		facts.Fault = cmp.Or(facts.Fault, interleaving.SeparateHistory(tables[runfolder.HistoryFile]))
	}
	summary, err := analysis.Analyze(tables, facts, choices)
	if errors.As(err, new(measure.ChoiceError)) {
		return nil, params.Usage("%s: %w", dir, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	summary.Name = dir
	return summary, nil
}

// DescribeJob notes what the analysis must know of a job. The exact answers may take seconds.
func DescribeJob(facts *runfolder.Facts, job *params.Job) {
	facts.Method, facts.Theory, facts.Size = string(job.Sample.Method), job.Theory.String(), job.Lattice.Size
	if facts.FlowAuto = job.Measure.FlowAuto; job.Shape().N > 0 {
		facts.Group, facts.Beta = job.Theory.Group.String(), job.Theory.Beta
	}
	if facts.Exact == nil {
		// A theory without exact answers is no error.
		if answers, err := exact.ForJob(job); err == nil {
			facts.Exact, facts.ExactLogZ = answers.Values, &answers.LogZ
		}
	}
}
