package run

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"latflow/internal/fileformat"
	"latflow/io/config"
)

// A Target is a configuration file to write.
type Target struct {
	Path string // one that ends in .zst is compressed
	// Format, if it is empty, is that of the path's ending.
	Format    fileformat.Format
	Precision int // 0 for the default
	Rows      config.Rows
	ByteOrder config.ByteOrder
	Overwrite bool
}

// format is the one asked for, or else that of the ending, or else "".
func (t Target) format() fileformat.Format {
	ending, _ := fileformat.Parse(strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(strings.ToLower(t.Path), ".zst")), "."))
	return cmp.Or(t.Format, ending)
}

// apply puts the target's choices in place of the defaults in o, and refuses what cannot be written. Collective.
func (t Target) apply(m *Machine, o config.Options, inputs ...string) (config.Options, error) {
	if format := t.format(); format != "" && format != o.Format {
		o.Format, o.Precision = format, 0
	}
	if o.Format == "" {
		return o, badRequest{fmt.Errorf("the ending of %s names no format: give --format, one of %v", t.Path, fileformat.Writable())}
	}
	if strings.EqualFold(filepath.Ext(t.Path), ".gz") {
		return o, badRequest{fmt.Errorf("%s: gzip is only read; the ending .zst compresses", t.Path)}
	}
	o.Precision, o.Rows, o.ByteOrder = cmp.Or(t.Precision, o.Precision), t.Rows, t.ByteOrder
	o.Compress, o.Overwrite, o.Threads = strings.EqualFold(filepath.Ext(t.Path), ".zst"), t.Overwrite, m.Threads
	if err := o.Check(); err != nil {
		return o, badRequest{err}
	}
	return o, m.OnRoot(func() error {
		if _, err := os.Lstat(t.Path); err != nil {
			return nil // any other fault than absence shows when it is written
		}
		for _, input := range inputs {
			if sameFile(input, t.Path) {
				return badRequest{fmt.Errorf("%s is the input %s, which is never overwritten", t.Path, input)}
			}
		}
		if !t.Overwrite {
			return badRequest{fmt.Errorf("%s exists already, and is left as it is; --force overwrites it", t.Path)}
		}
		return nil
	})
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// Convert checks a file, and writes its links, as they are, in another format. Collective.
func (m *Machine) Convert(path string, target Target) (FileFacts, error) {
	header, err := m.readHeader(path)
	if err != nil {
		return FileFacts{}, err
	}
	options, err := target.apply(m, config.Options{Shape: header.Shape, Sequence: header.Sequence, Label: header.Label}, path)
	if err != nil {
		return FileFacts{}, err
	}
	r := &reader{Machine: m}
	defer r.close()
	return describeFile(target.Path, config.Header{Shape: options.Shape, Format: options.Format}), r.read(path, header.Shape, func(h *holder, found reading) error {
		options.Plaquette, options.LinkTrace = found.plaquette, found.linkTrace
		return config.Write(h.ranks, target.Path, h.space.Host(h.U, 0), options)
	})
}
