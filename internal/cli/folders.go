package cli

import (
	"errors"

	"latflow/measure/analysis"
	"latflow/run"
)

type analyzeCommand struct {
	Dir string `arg:"" name:"DIR" help:"A run folder."`
}

func (c *analyzeCommand) Run(a *app) error {
	return a.alone(func() error {
		summary, err := run.Analyze(c.Dir)
		if err != nil {
			return err
		}
		return a.print(summary)
	})
}

type compareCommand struct {
	Dirs []string `arg:"" name:"DIR" help:"Two or more run folders, of one theory and lattice."`
}

func (c *compareCommand) Run(a *app) error {
	if len(c.Dirs) < 2 {
		return usageError{errors.New("compare needs at least two run folders")}
	}
	return a.alone(func() error {
		var summaries []*analysis.Summary
		for _, dir := range c.Dirs {
			summary, err := run.ReadSummary(dir)
			if err != nil {
				return err
			}
			summaries = append(summaries, summary)
		}
		comparison, err := analysis.Compare(summaries...)
		if err != nil {
			return err
		}
		return a.print(comparison)
	})
}
