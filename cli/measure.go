package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"latflow/cli/files"
	"latflow/params"
)

type measureCommand struct {
	Files    []string `arg:"" name:"FILE" help:"Configuration files, in any format."`
	FlowTime string   `placeholder:"T" help:"Add the Wilson flow up to this time, or with auto, until past t0 and w0."`
	FlowStep *float64 `placeholder:"E" help:"The step of the Wilson flow. The default is 0.02."`
	Out      string   `placeholder:"DIR" help:"Analyse the files, in numeric order, as an ensemble in this folder."`
	Job      string   `placeholder:"JOB.toml" help:"With --out, a job whose theory the files have, so that compare takes them with its runs."`
	hintArguments
}

func (c *measureCommand) options() (o params.Measure, err error) {
	if c.FlowTime == "" {
		if c.FlowStep != nil {
			return o, errors.New("--flow-step needs --flow-time")
		}
		return o, nil
	}
	o.FlowAuto, o.FlowStep = strings.EqualFold(c.FlowTime, "auto"), params.DefaultFlowStep
	if c.FlowStep != nil {
		o.FlowStep = *c.FlowStep
	}
	if !o.FlowAuto {
		o.FlowTime, err = strconv.ParseFloat(c.FlowTime, 64)
	}
	switch {
	case err != nil || !(o.FlowTime >= 0 && o.FlowTime <= params.MaxLength):
		err = fmt.Errorf("--flow-time must be auto, or a number from 0 to %d", params.MaxLength)
	case !(o.FlowStep >= params.MinFlowStep && o.FlowStep <= params.MaxFlowStep):
		err = fmt.Errorf("--flow-step must be from %g to %g", params.MinFlowStep, params.MaxFlowStep)
	case o.FlowTime > params.MaxSteps*o.FlowStep:
		err = fmt.Errorf("--flow-step takes more than %d steps to reach --flow-time", params.MaxSteps)
	}
	return o, err
}

func (c *measureCommand) Run(a *app) error {
	options, err := c.options()
	if err != nil {
		return params.Usage("%w", err)
	}
	if c.Job != "" && c.Out == "" {
		return params.Usage("--job needs --out")
	}
	if err := c.giveTo(a); err != nil {
		return err
	}
	if c.Out != "" {
		return c.analyze(a, options)
	}
	var failures []error
	count := 0
	err = a.desk().Measure(c.Files, options, func(m files.Measurement, failure error) error {
		if count++; failure == nil {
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
		return fmt.Errorf("%d of %d files could not be measured", len(failures), count)
	})
}

// analyze prints the ensemble's summary, and as JSON, each file before it.
func (c *measureCommand) analyze(a *app, options params.Measure) (err error) {
	var job *params.Job
	if c.Job != "" {
		if job, err = a.Load(c.Job, nil); err != nil {
			return err
		}
	}
	summary, err := a.desk().MeasureEnsemble(c.Files, c.Out, job, options, a.progress, func(m files.Measurement) error {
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

type measurement struct{ files.Measurement }

func (m measurement) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", m.File, describeFile(m.Facts))
	names, values := m.Listed()
	for i, name := range names {
		fmt.Fprintf(&text, "  %-12s % .15f\n", name, values[i])
	}
	if m.WilsonFlow() != nil {
		fmt.Fprintf(&text, "  %8s %14s %14s %14s\n", "t", "energy", "t² energy", "q")
	}
	for _, p := range m.WilsonFlow() {
		fmt.Fprintf(&text, "  %8.6g %14.9f %14.9f %14.9f\n", p.T, p.Energy, p.T*p.T*p.Energy, p.Q)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
