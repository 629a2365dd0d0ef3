package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"latflow/io/atomicfile"
	"latflow/measure/analysis"
)

// summarize analyses the first rows of a folder's tables, and writes summary.json. The caller has the lock.
func summarize(dir string, facts analysis.Facts, rows, flowRows int) (*analysis.Summary, error) {
	summary, err := analyzeTables(dir, facts, rows, flowRows)
	if err != nil {
		return nil, err
	}
	return summary, storeSummary(dir, summary)
}

func analyzeTables(dir string, facts analysis.Facts, rows, flowRows int) (*analysis.Summary, error) {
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
