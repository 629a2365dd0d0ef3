package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"latflow/cli/report"
	"latflow/io/runfolder"
	"latflow/measure/analysis"
	"latflow/measure/results"
)

// drawRun writes a run's report, unless that is as recent as its summary.json.
func (a *app) drawRun(summary *analysis.Summary) error {
	defer func() { summary.Tables = nil }() // a scan keeps the summaries of all its runs
	if !report.IsStale(summary.Name) {
		return nil
	}
	record, err := report.ReadRecord(summary)
	if err == nil {
		err = report.Run(record)
	}
	if err != nil {
		return fmt.Errorf("the results are complete, but %s is not: %w", filepath.Join(summary.Name, runfolder.ReportFile), err)
	}
	return nil
}

// showRun prints a summary and draws its run. On rank 0.
func (a *app) showRun(summary *analysis.Summary) error {
	drawn := a.drawRun(summary)
	if err := a.print(summary); err != nil || drawn != nil {
		return cmp.Or(err, drawn)
	}
	a.progress.Note("plots: %s", filepath.Join(summary.Name, runfolder.ReportFile))
	return nil
}

// showScans prints the table of some scans over one key, and writes it and their plots into a folder.
func (a *app) showScans(dir string, scans ...*results.Scan) error {
	if err := a.print(report.Scans(scans)); err != nil {
		return err
	}
	if err := report.Scans(scans).Write(dir); err != nil {
		return err
	}
	a.progress.Note("plots: %s", filepath.Join(dir, runfolder.ReportFile))
	return nil
}
