package config

import (
	"io"

	"latflow/internal/fileformat"
	"latflow/io/internal/ildg"
	"latflow/io/internal/milc"
	"latflow/io/internal/nersc"
	"latflow/io/internal/npy"
	"latflow/io/internal/openqcd"
	"latflow/io/internal/payload"
)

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
