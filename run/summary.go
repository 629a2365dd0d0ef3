package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"latflow/io/atomicfile"
	"latflow/io/runfolder"
	"latflow/measure/analysis"
)

// summarize analyses a folder's tables as readTables finds them, and writes summary.json. The caller has the lock.
func summarize(dir string, facts runfolder.Facts, saved *checkpoint) (*analysis.Summary, error) {
	summary, err := analyzeTables(dir, facts, saved, analysis.Choices{})
	if err != nil {
		return nil, err
	}
	return summary, storeSummary(dir, summary)
}

// readTables reads the rows of a folder's tables that a checkpoint counts, or without one, all that are there.
func readTables(dir string, saved *checkpoint) (t runfolder.Tables, err error) {
	t = runfolder.Tables{}
	for _, table := range cmp.Or(saved, new(checkpoint)).tables() {
		switch path := filepath.Join(dir, table.name); {
		case saved != nil && *table.rows > 0:
			t[table.name], err = readTable(path, *table.rows)
		case saved == nil && (table.name == historyFile || exists(path)):
			t[table.name], err = readTable(path, allRows)
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

func analyzeTables(dir string, facts runfolder.Facts, saved *checkpoint, choices analysis.Choices) (*analysis.Summary, error) {
	tables, err := readTables(dir, saved)
	if err != nil {
		return nil, err
	}
	// A prior's files may alternate between chains that only their observables show.
	if chains := tables[historyFile].Column("chain"); facts.Prior != nil && !facts.Prior.Chain && len(chains) > 0 && slices.Max(chains) == 0 {
		facts.Fault = cmp.Or(facts.Fault, separateHistory(tables[historyFile]))
	}
	summary, err := analysis.Analyze(tables, facts, choices)
	if errors.As(err, new(analysis.ChoiceError)) {
		return nil, badRequest{fmt.Errorf("%s: %w", dir, err)}
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	summary.Name = dir
	return summary, nil
}

// storeSummary writes summary.json, which marks a finished run.
func storeSummary(dir string, summary *analysis.Summary) error {
	text, err := json.MarshalIndent(summary, "", " ")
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
