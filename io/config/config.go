// Package config reads and writes configuration files in parallel: each rank
// touches only its part of a file, which all ranks must be able to see.
//
// A collective call is made by every rank with the same arguments, apart from
// the block and the threads, and fails on all or on none. The communicator is
// used only from the calling goroutine.
package config

import (
	"fmt"
	"io"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/io/internal/ildg"
	"latflow/io/internal/milc"
	"latflow/io/internal/nersc"
	"latflow/io/internal/npy"
	"latflow/io/internal/openqcd"
	"latflow/io/internal/payload"
)

// Shape says what a configuration is made of. Its fields are N (the size of a
// link; 0 for a scalar field), Special (SU(N) rather than U(N)), Size (the
// global extents, x first) and Open (boundaries in time).
type Shape = payload.Shape

// Hints supply what a file may not state. Its fields are Size, the extents of
// links without a header, and Axes, the order of a NumPy array.
type Hints = payload.Hints

// Axes is the order of an array that holds a field.
type Axes = fileformat.Axes

// checkBlocks refuses blocks that cannot tile the lattice. Collective.
func checkBlocks(c comm.Comm, b fields.Block, s Shape) error {
	sites, err := payload.BoxVolume(b, s)
	if err = comm.Agree(c, err); err != nil {
		return err
	}
	total := []int64{sites}
	if c.SumInt64(total); total[0] != s.Volume() {
		return fmt.Errorf("the ranks hold %d sites, but %v has %d", total[0], s, s.Volume())
	}
	return nil
}

// driver is what sets one format apart.
type driver struct {
	orders   []ByteOrder // that are written, the default first
	checksum payload.Checksum
	wrap     func(payload.Layout, payload.Info) (head, tail []byte)
	read     func(*payload.Transfer, payload.Source) (payload.Tally, error)
	write    func(*payload.Transfer, io.WriterAt) (payload.Tally, error)
}

func driverOf(f fileformat.Format) driver {
	d := driver{
		orders: []ByteOrder{BigEndian, LittleEndian},
		read:   (*payload.Transfer).ReadArray,
		write:  (*payload.Transfer).Write,
	}
	switch f {
	case fileformat.NERSC:
		d.checksum, d.wrap = nersc.Checksum(), nersc.Wrap
	case fileformat.ILDG, fileformat.SciDAC:
		d.checksum, d.wrap, d.orders = ildg.Checksum(), ildg.Wrap, []ByteOrder{BigEndian}
	case fileformat.OpenQCD:
		d.wrap, d.read, d.write = openqcd.Wrap, openqcd.Read, openqcd.Write
		d.orders = []ByteOrder{LittleEndian}
	case fileformat.MILC:
		d.checksum, d.wrap, d.read = milc.Checksum(), milc.Wrap, milc.Read
	case fileformat.NPY:
		d.wrap, d.orders = npy.Wrap, []ByteOrder{LittleEndian, BigEndian}
	}
	return d
}
