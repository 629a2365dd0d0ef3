package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"latflow/internal/fileformat"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/params"
	"latflow/run"
)

// fileCommands work on configuration files.
type fileCommands struct {
	Measure measureCommand `cmd:"" help:"Print the observables of configuration files, or analyse them as an ensemble."`
	Verify  verifyCommand  `cmd:"" help:"Check the checksum, header values, unitarity and finiteness of configuration files."`
	Convert convertCommand `cmd:"" help:"Write a configuration file in another format."`
	Replay  replayCommand  `cmd:"" help:"Rebuild one configuration of a flow run from its model and seed."`
}

// hintArguments describe files that do not describe themselves.
type hintArguments struct {
	Size []int  `placeholder:"L" help:"The extents x,y,z,t of a file that does not state them."`
	Axes string `placeholder:"mu,t,z,y,x" help:"The axes of a NumPy array in another order than t,z,y,x,mu."`
}

func (h hintArguments) giveTo(a *app) (err error) {
	if a.Hints.Size = h.Size; h.Size != nil && (len(h.Size) < 2 || len(h.Size) > fileformat.MaxDim || slices.Min(h.Size) < 1) {
		return params.Usage("--size takes two to four extents, x first and time last, such as 8,8,8,16")
	}
	if h.Axes != "" {
		if a.Hints.Axes, err = fileformat.ParseAxes(h.Axes); err != nil {
			return params.Usage("--axes: %w", err)
		}
	}
	return nil
}

type measureCommand struct {
	Files    []string `arg:"" name:"FILE" help:"Configuration files, in any format."`
	FlowTime string   `placeholder:"T" help:"Add the Wilson flow up to this time, or with auto, until past t0 and w0."`
	FlowStep *float64 `placeholder:"E" help:"The step of the Wilson flow. The default is 0.02."`
	Out      string   `placeholder:"DIR" help:"Analyse the files, in numeric order, as an ensemble in this folder."`
	Job      string   `placeholder:"JOB.toml" help:"With --out, a job whose theory the files have, so that compare takes them with its runs."`
	hintArguments
}

func (c *measureCommand) options() (o run.MeasureOptions, err error) {
	o.Flow, o.FlowAuto, o.FlowStep = c.FlowTime != "", strings.EqualFold(c.FlowTime, "auto"), params.DefaultFlowStep
	if c.FlowStep != nil {
		o.FlowStep = *c.FlowStep
	}
	if o.Flow && !o.FlowAuto {
		o.FlowTime, err = strconv.ParseFloat(c.FlowTime, 64)
	}
	switch {
	case err != nil || !(o.FlowTime >= 0 && o.FlowTime <= params.MaxLength):
		err = fmt.Errorf("--flow-time must be auto, or a number from 0 to %d", params.MaxLength)
	case !(o.FlowStep >= params.MinFlowStep && o.FlowStep <= params.MaxFlowStep):
		err = fmt.Errorf("--flow-step must be from %g to %g", params.MinFlowStep, params.MaxFlowStep)
	case o.FlowTime > params.MaxSteps*o.FlowStep:
		err = fmt.Errorf("--flow-step takes more than %d steps to reach --flow-time", params.MaxSteps)
	case c.FlowStep != nil && !o.Flow:
		err = errors.New("--flow-step needs --flow-time")
	case c.Job != "" && c.Out == "":
		err = errors.New("--job needs --out")
	}
	return o, err
}

func (c *measureCommand) Run(a *app) error {
	options, err := c.options()
	if err != nil {
		return params.Usage("%w", err)
	}
	if err := c.giveTo(a); err != nil {
		return err
	}
	if options.Progress = a.progress; c.Out != "" {
		return c.analyze(a, options)
	}
	var failures []error
	files := 0
	err = a.Measure(c.Files, options, func(m run.Measurement, failure error) error {
		if files++; failure == nil {
			return a.print(measurement{m})
		}
		if failures = append(failures, failure); len(c.Files) > 1 {
			complain(a.stderr, failure)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.OnRoot(func() error {
		if len(c.Files) == 1 || failures == nil {
			return errors.Join(failures...)
		}
		return fmt.Errorf("%d of %d files could not be measured", len(failures), files)
	})
}

// analyze prints the ensemble's summary, and as JSON, each file before it.
func (c *measureCommand) analyze(a *app, options run.MeasureOptions) (err error) {
	var job *params.Job
	if c.Job != "" {
		if job, err = a.Load(c.Job, nil); err != nil {
			return err
		}
	}
	summary, err := a.MeasureEnsemble(c.Files, c.Out, job, options, func(m run.Measurement) error {
		if !a.json {
			return nil
		}
		return a.print(measurement{m})
	})
	if err != nil {
		return err
	}
	return a.showRun(summary)
}

func describeFile(f run.FileFacts) string {
	return fmt.Sprintf("%s, %s on %s", f.Format, f.Group, phrase.Extents(f.Size, "×"))
}

type measurement struct{ run.Measurement }

func (m measurement) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", m.File, describeFile(m.FileFacts))
	for i, name := range m.Names {
		fmt.Fprintf(&text, "  %-12s % .15f\n", name, m.Values[i])
	}
	if m.Flow != nil {
		fmt.Fprintf(&text, "  %8s %14s %14s %14s\n", "t", "energy", "t² energy", "q")
	}
	for _, p := range m.Flow {
		fmt.Fprintf(&text, "  %8.6g %14.9f %14.9f %14.9f\n", p.T, p.Energy, p.T*p.T*p.Energy, p.Q)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

type verifyCommand struct {
	Files []string `arg:"" name:"FILE" help:"Configuration files, in any format."`
	hintArguments
}

func (c *verifyCommand) Run(a *app) error {
	if err := c.giveTo(a); err != nil {
		return err
	}
	var faults []string
	files := 0
	err := a.Verify(c.Files, func(v run.Verdict) error {
		if files++; !v.OK {
			faults = append(faults, v.Error)
		}
		return a.print(verdict{v})
	})
	if err != nil {
		return err
	}
	return a.OnRoot(func() error {
		if faults == nil {
			return nil
		}
		return fmt.Errorf("%d of %d files failed, the first being %s", len(faults), files, faults[0])
	})
}

type verdict struct{ run.Verdict }

func (v verdict) WriteText(w io.Writer) error {
	if !v.OK {
		_, err := fmt.Fprintf(w, "%s: FAILED: %s\n", v.File, strings.TrimPrefix(v.Error, v.File+": "))
		return err
	}
	checks := []string{"no checksum in the file", "finite"}
	if v.Checksum {
		checks[0] = "checksum matches"
	}
	if v.LinkAverages != nil {
		checks = append(checks, fmt.Sprintf("unitary to %.1e", max(v.Unitarity, v.Determinant)))
		if len(v.Stated) == 0 {
			checks = append(checks, "no values in the header")
		} else {
			checks = append(checks, strings.Join(v.Stated, " and ")+" as in the header")
		}
	}
	if v.Antiperiodic {
		checks = append(checks, "the sign of an antiperiodic boundary taken off")
	}
	_, err := fmt.Fprintf(w, "%s: ok: %s, precision %d; %s\n", v.File, describeFile(v.FileFacts), v.Precision, strings.Join(checks, ", "))
	return err
}

// targetArguments say how to write a configuration.
type targetArguments struct {
	Out       string `arg:"" name:"OUT" help:"The file to write. With the ending .zst it is compressed."`
	Format    string `placeholder:"F" help:"nersc, ildg, openqcd, milc or npy. The default is the ending of OUT."`
	Precision int    `placeholder:"32|64" help:"Bits of a number. The default is the most that the format holds."`
	Full      bool   `help:"Keep all three rows of SU(3) in a NERSC file."`
	ByteOrder string `placeholder:"big|little" help:"The default is the format's usual one."`
	Force     bool   `help:"Overwrite OUT, unless it is an input."`
}

// write has do write the file, and reports it.
func (t *targetArguments) write(a *app, do func(run.Target) (run.FileFacts, error)) (err error) {
	target := run.Target{Path: t.Out, Precision: t.Precision, ByteOrder: config.ByteOrder(strings.ToLower(t.ByteOrder)), Overwrite: t.Force}
	if t.Full {
		target.Rows = config.AllRows
	}
	if t.Format != "" {
		if target.Format, err = fileformat.Parse(t.Format); err != nil {
			return params.Usage("%w", err)
		}
	}
	facts, err := do(target)
	if err != nil {
		return err
	}
	return a.print(written{facts})
}

type written struct{ run.FileFacts }

func (f written) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "wrote %s: %s\n", f.File, describeFile(f.FileFacts))
	return err
}

type convertCommand struct {
	In string `arg:"" name:"IN" help:"A configuration file, in any format."`
	targetArguments
	hintArguments
}

func (c *convertCommand) Run(a *app) error {
	if err := c.giveTo(a); err != nil {
		return err
	}
	return c.write(a, func(target run.Target) (run.FileFacts, error) { return a.Convert(c.In, target) })
}

type replayCommand struct {
	Dir   string `arg:"" name:"DIR" help:"The folder of a flow run. Its format and precision are the defaults."`
	Index int    `required:"" placeholder:"N" help:"The step, as in history.csv."`
	targetArguments
}

func (c *replayCommand) Run(a *app) error {
	return c.write(a, func(target run.Target) (run.FileFacts, error) { return a.Replay(c.Dir, c.Index, target, a.progress) })
}
