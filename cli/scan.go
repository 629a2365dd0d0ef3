package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"latflow/cli/report"
	"latflow/cli/scan"
	"latflow/measure/analysis"
	"latflow/measure/results"
	"latflow/params"
	"latflow/run"
)

type scanCommand struct {
	runArguments
	Over string `required:"" placeholder:"KEY=A,B,C" help:"The key and its values, as in theory.beta=1,2,3 or lattice.size=[4,4],[8,8]."`
}

// splitValues cuts a list at the commas that are outside brackets and quotes.
func splitValues(list string) (values []string) {
	depth, start, quote := 0, 0, rune(0)
	for i, c := range list {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == ',' && depth == 0:
			values, start = append(values, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(values, strings.TrimSpace(list[start:]))
}

func (c *scanCommand) Run(a *app, interrupts *interrupts) error {
	key, list, _ := strings.Cut(c.Over, "=")
	request := scan.Request{Job: c.Job, Sets: c.Set, Key: strings.TrimSpace(key), Values: splitValues(list), Dir: c.Out,
		Finished: func(s *analysis.Summary) error { return a.drawRun(s) }}
	if slices.Contains(request.Values, "") {
		return params.Usage("--over takes a key and its values, such as theory.beta=1,2,3, not %.60q", c.Over)
	}
	done, err := scan.Run(a.Machine, request, c.options(a, interrupts, run.Options{Train: true, Sample: true}))
	if err != nil {
		return err
	}
	return a.OnRoot(func() error { return a.showScans(done.Dir, done) })
}

// showScans prints the table of some scans over one key, and writes it and their plots into a folder.
func (a *app) showScans(dir string, scans ...*results.Scan) error {
	if err := a.print(report.Scans(scans)); err != nil {
		return err
	}
	if err := report.Scans(scans).Write(dir); err != nil {
		return err
	}
	a.progress.Note("plots: %s", filepath.Join(dir, report.File))
	return nil
}
