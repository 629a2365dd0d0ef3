package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/internal/finite"
	"latflow/io/atomicfile"
	"latflow/io/internal/payload"
	"latflow/io/internal/seekable"
)

// ByteOrder is the order of the bytes of a number.
type ByteOrder string

// The byte orders. The zero value is the format's usual one.
const (
	BigEndian    ByteOrder = "big"
	LittleEndian ByteOrder = "little"
)

// Options say what to write and how. Shape and Format are required, and so are
// Plaquette and LinkTrace for NERSC, ILDG and openQCD.
type Options struct {
	Shape     Shape
	Format    fileformat.Format
	Precision int  // 32 or 64; 0 for the highest that the format has
	AllRows   bool // without it, NERSC stores two rows of SU(3)
	ByteOrder ByteOrder
	Compress  bool // in seekable zstd frames

	// Plaquette and LinkTrace are 1 for unit links, and measured on the block in
	// double precision. openQCD wants the plaquette right to 3e-14 of its value.
	// Rounding to single precision moves either by less than the 1e-6 that the
	// strictest reader allows.
	Plaquette, LinkTrace float64
	Sequence             int64  // NERSC stores at least 1
	Label                string // of the ensemble; cut to 100 characters

	Overwrite bool
	Threads   int // 0 means 1
}

// Check says why the format cannot hold this shape, or not in this way.
func (o Options) Check() error {
	_, err := o.layout()
	return err
}

// Extension is the usual ending of the file's name, such as ".nersc.zst".
func (o Options) Extension() string {
	if o.Compress {
		return "." + string(o.Format) + ".zst"
	}
	return "." + string(o.Format)
}

// FileSize is the size of the file before compression, or Check's error.
func (o Options) FileSize() (int64, error) {
	l, err := o.layout()
	if err != nil {
		return 0, err
	}
	_, tail := o.wrap(l)
	return l.End() + int64(len(tail)), nil
}

func (o Options) wrap(l payload.Layout) (head, tail []byte) {
	return driverOf(o.Format).wrap(l, payload.Info{Plaquette: o.Plaquette, LinkTrace: o.LinkTrace, Sequence: o.Sequence, Label: o.Label})
}

func (o Options) layout() (l payload.Layout, err error) {
	if _, err := fileformat.Parse(string(o.Format)); err != nil {
		return l, err
	}
	if err := cmp.Or(o.Shape.Validate(), o.Format.CheckShape(o.Shape)); err != nil {
		return l, err
	}
	d := driverOf(o.Format)
	order := cmp.Or(o.ByteOrder, d.orders[0])
	l.Shape, l.Precision, l.Little = o.Shape, cmp.Or(o.Precision, o.Format.Precisions()[0]), order == LittleEndian
	if err := o.Format.CheckPrecision(l.Precision); err != nil {
		return l, err
	}
	if !slices.Contains(d.orders, order) {
		return l, fmt.Errorf("the %s format cannot be %s-endian", o.Format, order)
	}
	if !o.AllRows && o.Format == fileformat.NERSC && l.N == 3 {
		l.Storage = payload.DropRow
	}
	head, _ := o.wrap(l)
	l.Offset = int64(len(head))
	return l, nil
}

// Write stores the configuration at path, where it appears only once complete
// and synced. The plain bytes depend on neither ranks nor threads. Collective.
func Write(c comm.Comm, path string, b fields.Block, o Options) error {
	l, err := o.layout()
	if err == nil && !finite.All(o.Plaquette, o.LinkTrace) {
		err = errors.New("the plaquette or the link trace is not finite")
	}
	if err = comm.Agree(c, err); err == nil {
		err = checkBlocks(c, b, o.Shape)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return atomicfile.Write(c, path, o.Overwrite, func(f *atomicfile.File) error {
		if !o.Compress {
			return o.store(c, f, b, l)
		}
		spool, err := f.Scratch()
		if err == nil {
			defer spool.Close()
		}
		if err = comm.Agree(c, atomicfile.Cause(err)); err != nil {
			return err
		}
		w := seekable.NewWriter(spool, o.Threads)
		if err := o.store(c, w, b, l); err != nil {
			return err
		}
		return w.Finish(c, f)
	})
}

// store writes the plain file to dst. Collective.
func (o Options) store(c comm.Comm, dst io.WriterAt, b fields.Block, l payload.Layout) error {
	d := driverOf(o.Format)
	tally, err := d.write(&payload.Transfer{Layout: l, Checksum: d.checksum, Block: b, Threads: o.Threads}, dst)
	if l.Sum = tally.Total(c, d.checksum).Sum; err == nil && c.Rank() == 0 {
		head, tail := o.wrap(l)
		if _, err = dst.WriteAt(head, 0); err == nil {
			_, err = dst.WriteAt(tail, l.End())
		}
	}
	return comm.Agree(c, atomicfile.Cause(err))
}
