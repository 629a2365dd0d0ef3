package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"latflow/cli/files"
	"latflow/internal/fileformat"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/params"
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
	if a.hints.Size = h.Size; h.Size != nil && (len(h.Size) < 2 || len(h.Size) > fileformat.MaxDim || slices.Min(h.Size) < 1) {
		return params.Usage("--size takes two to four extents, x first and time last, such as 8,8,8,16")
	}
	if h.Axes != "" {
		if a.hints.Axes, err = fileformat.ParseAxes(h.Axes); err != nil {
			return params.Usage("--axes: %w", err)
		}
	}
	return nil
}

func describeFile(f files.Facts) string {
	return fmt.Sprintf("%s, %s on %s", f.Format, f.Group, phrase.Extents(f.Size, "×"))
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
	count := 0
	err := a.desk().Verify(c.Files, func(v files.Verdict) error {
		if count++; !v.OK {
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
		return fmt.Errorf("%d of %d files failed, the first being %s", len(faults), count, faults[0])
	})
}

type verdict struct{ files.Verdict }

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
	_, err := fmt.Fprintf(w, "%s: ok: %s, precision %d; %s\n", v.File, describeFile(v.Facts), v.Precision, strings.Join(checks, ", "))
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
func (t *targetArguments) write(a *app, do func(files.Target) (files.Facts, error)) (err error) {
	target := files.Target{Path: t.Out, Precision: t.Precision, ByteOrder: config.ByteOrder(strings.ToLower(t.ByteOrder)), Overwrite: t.Force}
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

type written struct{ files.Facts }

func (f written) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "wrote %s: %s\n", f.File, describeFile(f.Facts))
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
	return c.write(a, func(target files.Target) (files.Facts, error) { return a.desk().Convert(c.In, target) })
}

type replayCommand struct {
	Dir   string `arg:"" name:"DIR" help:"The folder of a flow run. Its format and precision are the defaults."`
	Index int    `required:"" placeholder:"N" help:"The step, as in history.csv."`
	targetArguments
}

func (c *replayCommand) Run(a *app) error {
	return c.write(a, func(target files.Target) (files.Facts, error) {
		return a.desk().Replay(c.Dir, c.Index, target, a.progress)
	})
}
