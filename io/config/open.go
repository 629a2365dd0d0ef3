package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/io/internal/hirep"
	"latflow/io/internal/ildg"
	"latflow/io/internal/lime"
	"latflow/io/internal/milc"
	"latflow/io/internal/nersc"
	"latflow/io/internal/npy"
	"latflow/io/internal/openqcd"
	"latflow/io/internal/payload"
	"latflow/io/internal/seekable"
)

// File is an open configuration file.
type File struct {
	Header
	c      comm.Comm
	path   string
	file   *os.File
	source payload.Source
	layout payload.Layout
}

// description is what rank 0 finds out about a file.
type description struct {
	Format     fileformat.Format
	Layout     payload.Layout
	Compressed bool
	Gzip       bool
	Index      seekable.Index
}

func (d description) source(f io.ReaderAt) payload.Source {
	if d.Gzip {
		return gzipped{f}
	}
	if d.Compressed {
		return seekable.Source{File: f, Index: d.Index}
	}
	return payload.Plain{File: f}
}

// Open recognises a file by its content and reads its header. It refuses a
// file that is shorter than the header says, so the caller may allocate for
// the shape. To know that, rank 0 decodes a compressed file without a seek
// table to its end. Errors name the file. Collective.
func Open(c comm.Comm, path string) (*File, error) { return OpenWith(c, path, Hints{}) }

// OpenWith is Open for a file that may not describe itself. One that does ignores the hints.
func OpenWith(c comm.Comm, path string, hints Hints) (*File, error) {
	file, size, err := payload.OpenRegular(path)
	var d description
	if err = comm.Agree(c, err); err == nil {
		d, err = comm.FromRoot(c, func() (description, error) {
			d, err := describe(file, size, hints)
			if err == nil && d.Format == fileformat.MILC {
				d.Layout.Plaquette = sidecar(path, d.Layout.Sum)
			}
			return d, err
		})
	}
	if err != nil {
		if file != nil {
			_ = file.Close()
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	l := d.Layout
	return &File{
		Header: Header{
			Shape: l.Shape, Format: d.Format, Precision: l.Precision, Compressed: d.Compressed || d.Gzip, Label: l.Label,
			HasChecksum: l.HasChecksum, GroupInferred: l.GroupInferred, Plaquette: l.Plaquette, LinkTrace: l.LinkTrace, Sequence: l.Sequence,
		},
		c: c, path: path, file: file, source: d.source(file), layout: l,
	}, nil
}

// Close releases the file on this rank.
func (f *File) Close() error { return f.file.Close() }

// describeCompression finds out how to get at a file's content.
func describeCompression(f io.ReaderAt, size int64) (d description, err error) {
	head, err := readHead(f)
	d.Gzip = isGzip(head)
	if d.Compressed = seekable.Recognize(head); d.Compressed {
		d.Index, err = seekable.ReadIndex(f, size)
	}
	return d, err
}

func describe(f io.ReaderAt, size int64, hints Hints) (description, error) {
	d, err := describeCompression(f, size)
	if err != nil {
		return d, err
	}
	r := d.source(f).NewReader()
	head, err := readHead(r)
	if err != nil {
		return d, err
	}
	switch {
	case len(head) == 0:
		return d, errors.New("the file is empty")
	case nersc.Recognize(head):
		d.Format = fileformat.NERSC
		d.Layout, err = nersc.Parse(r)
	case lime.Recognize(head):
		var plain bool
		d.Format = fileformat.ILDG
		if d.Layout, plain, err = ildg.Parse(r, hints.Size); plain {
			d.Format = fileformat.SciDAC
		}
	case npy.Recognize(head):
		d.Format = fileformat.NPY
		d.Layout, err = npy.Parse(r, hints)
	case milc.Recognize(head):
		d.Format = fileformat.MILC
		d.Layout, err = milc.Parse(r)
	case openqcd.Recognize(head): // these two come last, since they have no magic number
		d.Format = fileformat.OpenQCD
		d.Layout, err = openqcd.Parse(r)
	case hirep.Recognize(head):
		d.Format = fileformat.HiRep
		d.Layout, err = hirep.Parse(r)
	case len(head) < 16:
		return d, fmt.Errorf("%w, or is not a configuration: it has only %d bytes", payload.ErrTruncated, len(head))
	default:
		return d, errors.New("unknown format: not a NERSC, ILDG, SciDAC, openQCD, MILC, HiRep or npy configuration")
	}
	if l := &d.Layout; err == nil && l.GroupInferred && l.N > 1 {
		l.Special, err = d.looksSpecial(d.source(f))
	}
	if err != nil {
		return d, fmt.Errorf("%s format: %w", d.Format, err)
	}
	return d, nil
}

// readHead returns enough of the start of a file to recognise any format.
func readHead(r io.ReaderAt) ([]byte, error) { return payload.ReadUpTo(r, 64, 0) }

// sidecar returns the plaquette in the optional ".info" file beside a MILC file.
func sidecar(path string, sum payload.Sum) Stated {
	f, _, err := payload.OpenRegular(strings.TrimSuffix(strings.TrimSuffix(path, ".zst"), ".gz") + ".info")
	if err != nil {
		return Stated{}
	}
	defer f.Close()
	const longest = 1 << 16
	text, err := payload.ReadUpTo(f, longest, 0)
	if err != nil {
		return Stated{}
	}
	return milc.SidecarPlaquette(string(text), sum)
}
