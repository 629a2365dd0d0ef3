package cli

import (
	"fmt"
	"path/filepath"
	"slices"

	"latflow/cli/report"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/analysis"
	"latflow/measure/results"
	"latflow/params"
)

type analyzeCommand struct {
	Dir      string   `arg:"" name:"DIR" help:"A run folder."`
	Discard  int      `placeholder:"N" help:"Drop the first N steps of each chain."`
	FlowTime *float64 `placeholder:"T" help:"Take Q at the time of the Wilson flow that is nearest T."`
}

func (c *analyzeCommand) Run(a *app) error {
	choices := analysis.Choices{Discard: c.Discard}
	if c.Discard < 0 {
		return params.Usage("--discard must be 0 or more")
	}
	if c.FlowTime != nil {
		if choices.FlowTime = *c.FlowTime; !(choices.FlowTime > 0) {
			return params.Usage("--flow-time must be above 0")
		}
	}
	return a.OnRoot(func() error {
		summary, err := results.Analyze(c.Dir, choices)
		if err != nil {
			return err
		}
		return a.showRun(summary)
	})
}

type compareCommand struct {
	Dirs []string `arg:"" name:"DIR" help:"Two or more runs of one theory and lattice, or scans over one key."`
	Out  string   `placeholder:"DIR" default:"runs/compare" help:"The folder for the plots. The default is runs/compare."`
}

func (c *compareCommand) Run(a *app) error {
	if len(c.Dirs) < 2 {
		return params.Usage("compare needs at least two run folders")
	}
	return a.OnRoot(func() error {
		if runfolder.HoldsRun(c.Out) || runfolder.IsScan(c.Out) {
			return params.Usage("%s holds a run or a scan, whose report must stay: choose another folder with --out", c.Out)
		}
		check, compare := runfolder.CheckReport, c.runs
		if slices.ContainsFunc(c.Dirs, runfolder.IsScan) {
			check, compare = runfolder.CheckScanReport, c.scans
		}
		if err := check(c.Out); err != nil {
			return err
		}
		return compare(a)
	})
}

func (c *compareCommand) runs(a *app) error {
	var summaries []*analysis.Summary
	var training []*table.Table
	for _, dir := range c.Dirs {
		summary, err := results.Read(dir)
		if err != nil {
			return err
		}
		table, err := runfolder.ReadTraining(dir)
		if err != nil {
			return err
		}
		summaries, training = append(summaries, summary), append(training, table)
	}
	comparison, err := analysis.Compare(summaries...)
	if err != nil {
		return err
	}
	if err := a.print(comparison); err != nil {
		return err
	}
	if err := report.Comparison(c.Out, comparison, training); err != nil {
		return fmt.Errorf("no plots: %w; choose another folder with --out", err)
	}
	a.progress.Note("plots: %s", filepath.Join(c.Out, runfolder.ReportFile))
	return nil
}

func (c *compareCommand) scans(a *app) error {
	var scans []*results.Scan
	for _, dir := range c.Dirs {
		scan, err := results.ReadScan(dir)
		if err != nil {
			return err
		}
		if scans = append(scans, scan); scan.Key != scans[0].Key {
			return params.Usage("%s scans %s, but %s scans %s", scans[0].Dir, scans[0].Key, dir, scan.Key)
		}
	}
	return a.showScans(c.Out, scans...)
}
