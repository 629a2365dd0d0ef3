package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"latflow/cli/files"
	"latflow/flow"
	"latflow/measure/analysis"
	"latflow/params"
)

// modelCommands work on model files.
type modelCommands struct {
	Inspect inspectCommand `cmd:"" help:"Print what a model holds, and with files, their log q and the ESS seen from the target's side."`
}

type inspectCommand struct {
	Model string   `arg:"" name:"MODEL" help:"A model file, or the name of a ready model."`
	Files []string `arg:"" name:"FILE" optional:"" help:"Configuration files. For the ESS, samples of the model's target."`
}

func (c *inspectCommand) Run(a *app) error {
	path := c.Model
	if info, err := os.Stat(path); err == nil && !info.IsDir() && params.IsBuiltin(path) {
		path = "./" + path // a file goes before a ready model
	}
	result, err := a.desk().Inspect(path, c.Files, a.progress)
	if err != nil {
		return err
	}
	return a.print(inspection{result})
}

type inspection struct{ *files.Inspection }

func (m inspection) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: a %s flow for %s", m.Model, m.Kind, m.Theory)
	if m.Dimensions > 0 {
		fmt.Fprintf(&text, ", in %dD", m.Dimensions)
	}
	fmt.Fprintf(&text, "\n%d parameters; training: %s", m.Parameters, m.Training.Method)
	if m.Training.Size != nil {
		fmt.Fprintf(&text, ", on %v", m.Training.Size)
	}
	if m.Training.CoreSeconds > 0 {
		fmt.Fprintf(&text, ", %.1f core-seconds", m.Training.CoreSeconds)
	}
	text.WriteString("\n")
	if m.LuscherFacts != nil {
		writeTerms(&text, m.LuscherFacts)
	}
	if f := m.CouplingFacts; f != nil {
		fmt.Fprintf(&text, "mask = %q, layers = %d, hidden = %v, knots = %d, polyakov = %v\n", f.Mask, f.Layers, f.Hidden, f.Knots, f.Polyakov)
	}
	m.writeFiles(&text)
	_, err := io.WriteString(w, text.String())
	return err
}

func writeTerms(w io.Writer, f *flow.LuscherFacts) {
	fmt.Fprintf(w, "%d terms, %s in t, for extents from %d; a stage costs about %.0f matrix products per site\n\n",
		len(f.Terms), f.Time, f.MinExtent, f.Cost)
	for _, t := range f.Times {
		fmt.Fprintf(w, "%12s", fmt.Sprintf("c(%g)", t))
	}
	fmt.Fprintf(w, "%8s  term\n", "cost")
	for _, term := range f.Terms {
		for _, c := range term.C {
			fmt.Fprintf(w, "%12.4e", c)
		}
		fmt.Fprintf(w, "%7.1f%%  %s\n", 100*term.Share, term.Loops)
	}
}

func (m inspection) writeFiles(w io.Writer) {
	if m.Files == nil {
		return
	}
	fmt.Fprintf(w, "\n%16s%16s  file\n", "log q", "log w")
	for _, d := range m.Files {
		fmt.Fprintf(w, "%16.6f%16.6f  %s\n", d.LogQ, d.LogWeight, d.File)
	}
	switch {
	case m.ESSError != nil:
		fmt.Fprintf(w, "\nESS seen from these %d files: %v\n", len(m.Files), &analysis.Result{Mean: m.ESS, Error: m.ESSError})
	case m.ESS != nil:
		fmt.Fprintf(w, "\nESS seen from these %d files: %.3f, from too few independent ones for an error\n", len(m.Files), *m.ESS)
	case len(m.Files) > 1:
		fmt.Fprintln(w, "\nno ESS:", m.NoESS)
	}
}
