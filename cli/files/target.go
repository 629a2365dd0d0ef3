package files

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"latflow/internal/fileformat"
	"latflow/io/config"
	"latflow/params"
)

// A Target is a configuration file to write.
type Target struct {
	Path string // one that ends in .zst is compressed
	// Format, if it is empty, is that of the path's ending.
	Format    params.Format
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
func (t Target) apply(d Desk, o config.Options, inputs ...string) (config.Options, error) {
	if format := t.format(); format != "" && format != o.Format {
		o.Format, o.Precision = format, 0
	}
	if o.Format == "" {
		return o, params.Usage("the ending of %s names no format: give --format, one of %v", t.Path, fileformat.Writable())
	}
	if strings.EqualFold(filepath.Ext(t.Path), ".gz") {
		return o, params.Usage("%s: gzip is only read; the ending .zst compresses", t.Path)
	}
	o.Precision, o.Rows, o.ByteOrder = cmp.Or(t.Precision, o.Precision), t.Rows, t.ByteOrder
	o.Compress, o.Overwrite = strings.EqualFold(filepath.Ext(t.Path), ".zst"), t.Overwrite
	if err := o.Check(); err != nil {
		return o, params.Usage("%w", err)
	}
	return o, d.OnRoot(func() error {
		if _, err := os.Lstat(t.Path); err != nil {
			return nil // any other fault than absence shows when it is written
		}
		for _, input := range inputs {
			if sameFile(input, t.Path) {
				return params.Usage("%s is the input %s, which is never overwritten", t.Path, input)
			}
		}
		if !t.Overwrite {
			return params.Usage("%s exists already, and is left as it is; --force overwrites it", t.Path)
		}
		return nil
	})
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}
