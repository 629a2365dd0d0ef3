package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"latflow/internal/fileformat"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure/archive"
	"latflow/params"
)

type convertCommand struct {
	In string `arg:"" name:"IN" help:"A configuration file, in any format."`
	targetArguments
	hintArguments
}

// Run checks the file, and writes its links as they are.
func (c *convertCommand) Run(a *app) error {
	r := a.newReader()
	defer r.Close()
	header, err := r.Header(c.In)
	if err != nil {
		return err
	}
	options, err := c.apply(a, config.Options{Shape: header.Shape, Sequence: header.Sequence, Label: header.Label}, c.In)
	if err != nil {
		return err
	}
	if err := r.Read(c.In, header.Shape, func(file archive.Loaded) error { return file.Write(c.Out, options, file.U, 0) }); err != nil {
		return err
	}
	return a.print(written{describe(c.Out, config.Header{Shape: options.Shape, Format: options.Format})})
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

// apply puts the arguments in place of the defaults in o, and refuses what cannot be written. Collective.
func (t *targetArguments) apply(a *app, o config.Options, inputs ...string) (config.Options, error) {
	name := strings.ToLower(t.Out)
	format, err := fileformat.Parse(cmp.Or(t.Format, strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(name, ".zst")), ".")))
	switch {
	case err != nil && t.Format != "":
		return o, params.Usage("%w", err)
	case err != nil && o.Format == "":
		return o, params.Usage("the ending of %s names no format: give --format, one of %v", t.Out, fileformat.Writable())
	case strings.HasSuffix(name, ".gz"):
		return o, params.Usage("%s: gzip is only read; the ending .zst compresses", t.Out)
	case err == nil && format != o.Format:
		o.Format, o.Precision = format, 0
	}
	o.AllRows = t.Full
	o.Precision, o.ByteOrder = cmp.Or(t.Precision, o.Precision), config.ByteOrder(strings.ToLower(t.ByteOrder))
	o.Compress, o.Overwrite = strings.HasSuffix(name, ".zst"), t.Force
	if err := o.Check(); err != nil {
		return o, params.Usage("%w", err)
	}
	return o, a.OnRoot(func() error {
		if i := slices.IndexFunc(inputs, func(input string) bool { return sameFile(input, t.Out) }); i >= 0 {
			return params.Usage("%s is the input %s, which is never overwritten", t.Out, inputs[i])
		}
		if runfolder.Exists(t.Out) && !t.Force {
			return params.Usage("%s exists already, and is left as it is; --force overwrites it", t.Out)
		}
		return nil
	})
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// A written file is the result of convert and replay.
type written struct{ fileFacts }

func (f written) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "wrote %s: %s\n", f.File, f.contents())
	return err
}
