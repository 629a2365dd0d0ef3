package cli

import (
	"slices"
	"strings"
	"time"

	"latflow/cli/bench"
	"latflow/params"
)

type benchCommand struct {
	Parts   []string `arg:"" optional:"" name:"PART" help:"What to time: ${parts}. The default is all."`
	Seconds float64  `default:"0.5" help:"Time to spend on each line."`
}

func benchParts() (names []string) {
	for _, part := range bench.Parts() {
		names = append(names, part.Name)
	}
	return names
}

func (c *benchCommand) Run(a *app) error {
	for _, name := range c.Parts {
		if !slices.Contains(benchParts(), name) {
			return params.Usage("bench has no part %q; it has %s", name, strings.Join(benchParts(), ", "))
		}
	}
	if !(c.Seconds >= 0 && c.Seconds <= 3600) {
		return params.Usage("--seconds must be from 0 to 3600")
	}
	setup := &bench.Setup{World: a.World, Kernels: a.Kernels, Threads: a.Threads, PerLine: time.Duration(c.Seconds * float64(time.Second))}
	for _, part := range bench.Parts() {
		if len(c.Parts) == 0 || slices.Contains(c.Parts, part.Name) {
			if err := a.print(part.Run(setup)); err != nil {
				return err
			}
		}
	}
	return nil
}
