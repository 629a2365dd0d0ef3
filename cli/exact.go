package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"latflow/measure/exact"
)

type exactCommand struct{ jobArguments }

func (c *exactCommand) Run(a *app) error {
	job, err := a.Load(c.Job, c.Set)
	if err != nil {
		return err
	}
	return a.OnRoot(func() error {
		answers, err := exact.ForJob(job)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Job, err)
		}
		values := exactValues{"log_z": answers.LogZ}
		maps.Copy(values, answers.Values)
		return a.print(values)
	})
}

type exactValues map[string]float64

func (v exactValues) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, name := range slices.Sorted(maps.Keys(v)) {
		fmt.Fprintf(table, "%s\t%.12g\n", name, v[name])
	}
	return table.Flush()
}
