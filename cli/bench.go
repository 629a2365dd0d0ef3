package cli

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"latflow/cli/bench"
	"latflow/params"
)

type benchCommand struct {
	Parts   []string `arg:"" optional:"" name:"PART" help:"What to time: ${parts}. The default is all but width."`
	Seconds float64  `default:"0.5" help:"Time to spend on each line."`

	Seed    *uint64  `placeholder:"N" help:"For width: the seed of its jobs. The default is a fresh one."`
	Jobs    int      `default:"100" help:"For width: the number of jobs."`
	Kind    []string `placeholder:"K" help:"For width: draw only these kinds of job, of ${kinds}."`
	Longest float64  `default:"1" help:"For width: about the seconds of the longest job."`
}

// widthPart times whole commands, where the other parts time the engine.
const widthPart = "width"

func benchParts() (names []string) {
	for _, part := range bench.Parts() {
		names = append(names, part.Name)
	}
	return append(names, widthPart)
}

func (c *benchCommand) Run(a *app, interrupts *interrupts) error {
	for _, name := range c.Parts {
		if !slices.Contains(benchParts(), name) {
			return params.Usage("bench has no part %q; it has %s", name, strings.Join(benchParts(), ", "))
		}
	}
	if !(c.Seconds >= 0 && c.Seconds <= 3600) {
		return params.Usage("--seconds must be from 0 to 3600")
	}
	width := slices.Contains(c.Parts, widthPart)
	if err := c.checkWidth(a); width && err != nil {
		return err
	}
	setup := &bench.Setup{World: a.World, Kernels: a.Kernels, Threads: a.Threads, PerLine: time.Duration(c.Seconds * float64(time.Second))}
	for _, part := range bench.Parts() {
		if len(c.Parts) == 0 || slices.Contains(c.Parts, part.Name) {
			if err := a.print(part.Run(setup)); err != nil {
				return err
			}
		}
	}
	if width {
		return c.width(a, interrupts)
	}
	return nil
}

func (c *benchCommand) checkWidth(a *app) error {
	for _, name := range c.Kind {
		if !slices.Contains(bench.Kinds(), name) {
			return params.Usage("bench width has no kind %q; it has %s", name, strings.Join(bench.Kinds(), ", "))
		}
	}
	switch {
	case c.Jobs < 1:
		return params.Usage("--jobs must be 1 or more")
	case !(c.Longest >= 0 && c.Longest <= 3600):
		return params.Usage("--longest must be from 0 to 3600")
	case a.world.Size() > 1:
		return params.Usage("bench width starts its own processes: run it without a launcher")
	}
	return nil
}

func (c *benchCommand) width(a *app, interrupts *interrupts) error {
	const freshSeeds = 1e6 // few digits, to type again
	program, err := os.Executable()
	if err != nil {
		return err
	}
	interrupts.catchAll(io.Discard) // so that the present job's folder is removed
	w := bench.Width{Program: program, Seed: rand.Uint64N(freshSeeds), Jobs: c.Jobs, Kinds: c.Kind, Longest: c.Longest, Done: func(jobs int) error {
		if a.progress.Advance(jobs); interrupts.seen.Load() {
			return errors.New("interrupted")
		}
		return nil
	}}
	if c.Seed != nil {
		w.Seed = *c.Seed
	}
	a.progress.Stage(fmt.Sprint("jobs of seed ", w.Seed), 0, w.Jobs)
	ranking, err := w.Run()
	if err != nil {
		return err
	}
	return a.print(ranking)
}
