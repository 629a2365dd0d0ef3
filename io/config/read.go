package config

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/io/internal/payload"
)

// Stated is a value that a file gives for the reader to check. Its fields are
// Known, Value and an absolute Tolerance, which allows for the digits printed.
type Stated = payload.Stated

// Header says what a file holds.
type Header struct {
	Shape       Shape
	Format      fileformat.Format
	Precision   int // 32 or 64
	Compressed  bool
	HasChecksum bool // the format's own; a compressor's is checked besides
	// GroupInferred says that the file does not name its group, and that
	// Shape.Special tells whether its first links have determinant 1.
	GroupInferred bool
	// Plaquette and LinkTrace are 1 for unit links.
	Plaquette, LinkTrace Stated
	Sequence             int64  // NERSC's number, that of our own ILDG files, or 0
	Label                string // of the ensemble, if latflow wrote the file and the format keeps one
}

// Match refuses a file that holds another group, size or boundary than the one wanted.
func (h Header) Match(want Shape) error {
	have := h.Shape
	sameGroup := have.N == want.N && (have.Special == want.Special || h.GroupInferred && have.Special)
	switch {
	case !sameGroup:
		return fmt.Errorf("wrong group: the file holds %v, not %v", have, want)
	case !slices.Equal(have.Size, want.Size):
		return fmt.Errorf("wrong lattice size: the file holds %v, not %v", have, want)
	case have.Open != want.Open:
		return fmt.Errorf("wrong boundary: the file holds %v, not %v", have, want)
	}
	return nil
}

// Check compares the values measured on the links, as they were read, with
// those that the file states.
func (h Header) Check(plaquette, linkTrace float64) error {
	check := func(name string, s Stated, measured float64) error {
		if !s.Known || math.Abs(measured-s.Value) <= s.Tolerance {
			return nil
		}
		return fmt.Errorf("%s mismatch: the header states %.15g, but the links give %.15g", name, s.Value, measured)
	}
	if err := check("plaquette", h.Plaquette, plaquette); err != nil {
		if h.Format != fileformat.OpenQCD {
			return err
		}
		// openQCD states the trace, which is 3 for unit links. For other groups, writers take N or keep the 3.
		if check("plaquette", h.Plaquette, plaquette*3/float64(h.Shape.N)) != nil {
			return fmt.Errorf("%w: the file is corrupt, or orders its links otherwise, as DDalphaAMG does", err)
		}
	}
	return check("link trace", h.LinkTrace, linkTrace)
}

// File is an open configuration file.
type File struct {
	Header
	c      comm.Comm
	path   string
	file   *os.File
	source payload.Source
	layout payload.Layout
}

// Open recognises a file by its content and reads its header. It refuses a
// file that is shorter than the header says, so the caller may allocate for
// the shape. To know that, rank 0 decodes a compressed file without a seek
// table to its end. A file that describes itself ignores the hints. Errors name the file. Collective.
func Open(c comm.Comm, path string, hints Hints) (*File, error) {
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
		_ = file.Close() // which a nil file allows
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

// On returns the same open file, for some of the ranks that opened it to read.
func (f *File) On(ranks comm.Comm) *File {
	part := *f
	part.c = ranks
	return &part
}

// Close releases the file on this rank.
func (f *File) Close() error { return f.file.Close() }

// Deviations say how far the links of a file lie from their group. They are
// zero for a scalar field.
type Deviations struct {
	Unitarity   float64 // the largest modulus of an element of U U† - 1
	Determinant float64 // the largest |det U - 1|; zero unless the group is SU(N)
	// Antiperiodic says that the time links of the last slice carried the fermions' minus sign, which was taken off.
	Antiperiodic bool
}

// Read fills b, which must have the file's shape (see Header.Match), with the
// links as stored: it does not project them onto the group. It fails on a wrong
// checksum, a number that is not finite or a boundary that is not the shape's, and b then holds rubbish. The caller
// measures b and calls Header.Check. Errors name the file. Collective.
func (f *File) Read(b fields.Block, threads int) (Deviations, error) {
	tally, err := f.read(b, threads)
	if err != nil {
		return Deviations{}, fmt.Errorf("%s: %w", f.path, err)
	}
	if tally.Negated > 0 {
		f.LinkTrace = Stated{} // it may have been measured with the sign
	}
	return Deviations{tally.Unitarity, tally.Determinant, tally.Negated > 0}, nil
}

func (f *File) read(b fields.Block, threads int) (payload.Tally, error) {
	if err := checkBlocks(f.c, b, f.layout.Shape); err != nil {
		return payload.Tally{}, err
	}
	d := driverOf(f.Format)
	t := payload.Transfer{Layout: f.layout, Checksum: d.checksum, Block: b, Threads: threads}
	pass := func() (payload.Tally, error) {
		tally, err := d.read(&t, f.source)
		return tally.Total(f.c, d.checksum), comm.Agree(f.c, err)
	}
	tally, err := pass()
	if err == nil && t.EitherOrder && tally.Sum != t.Sum {
		t.Little = !t.Little
		tally, err = pass()
	}
	switch {
	case err != nil:
	case t.HasChecksum && tally.Sum != t.Sum:
		err = fmt.Errorf("checksum mismatch: the file states %s, but its data give %s", f.sumText(t.Sum), f.sumText(tally.Sum))
		if t.Doubt != "" {
			err = fmt.Errorf("%w; %s", err, t.Doubt)
		}
	case tally.NotFinite != 0:
		err = payload.NotFinite(tally.NotFinite-1, t.Size)
	default:
		err = tally.CheckBoundary(t.Shape)
	}
	return tally, err
}

func (f *File) sumText(s payload.Sum) string {
	if f.Format == fileformat.NERSC {
		return fmt.Sprintf("%08x", s[0])
	}
	return fmt.Sprintf("%08x %08x", s[0], s[1])
}

// Signature is the same for files of one configuration, in any format and precision: it is a hash of the
// first row of the first links, in single precision. It reads on this rank alone.
func (f *File) Signature() (uint64, error) {
	reals, err := description{Format: f.Format, Layout: f.layout}.peek(f.source)
	var rounded []byte
	n := f.Shape.N
	for link := range slices.Chunk(reals, max(2*n*n, 1)) {
		for _, x := range link[:max(2*n, 1)] {
			rounded = binary.LittleEndian.AppendUint32(rounded, math.Float32bits(float32(x)))
		}
	}
	return xxhash.Sum64(rounded), err
}
