package config

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"latflow/io/ildg"
	"latflow/io/internal/payload"
	"latflow/io/milc"
	"latflow/io/nersc"
	"latflow/io/npy"
	"latflow/io/openqcd"
)

// Format is a file format, by the name that users type.
type Format string

// The formats. SciDAC is only read.
const (
	NERSC   Format = "nersc"
	ILDG    Format = "ildg"
	OpenQCD Format = "openqcd"
	MILC    Format = "milc"
	NPY     Format = "npy"
	SciDAC  Format = "scidac"
)

// Formats lists the formats that can be written.
func Formats() []Format { return []Format{NERSC, ILDG, OpenQCD, MILC, NPY} }

// ParseFormat returns the writable format of that name, in any letter case.
func ParseFormat(name string) (Format, error) {
	f := Format(strings.ToLower(name))
	if !slices.Contains(Formats(), f) {
		return "", fmt.Errorf("cannot write the format %q: choose from %v", name, Formats())
	}
	return f, nil
}

// driver is what sets one format apart.
type driver struct {
	extension  string
	precisions []int       // that are written, the default first
	orders     []ByteOrder // likewise
	checksum   payload.Checksum
	wrap       func(payload.Layout, payload.Info) (head, tail []byte)
	read       func(*payload.Transfer, payload.Source) (payload.Tally, error)
	write      func(*payload.Transfer, io.WriterAt) (payload.Tally, error)
}

func (f Format) driver() driver {
	d := driver{
		extension:  "." + string(f),
		precisions: []int{64, 32},
		orders:     []ByteOrder{BigEndian, LittleEndian},
		read:       (*payload.Transfer).Read,
		write:      (*payload.Transfer).Write,
	}
	switch f {
	case NERSC:
		d.checksum, d.wrap = nersc.Checksum(), nersc.Wrap
	case ILDG, SciDAC:
		d.checksum, d.wrap, d.orders = ildg.Checksum(), ildg.Wrap, []ByteOrder{BigEndian}
	case OpenQCD:
		d.wrap, d.read, d.write = openqcd.Wrap, openqcd.Read, openqcd.Write
		d.precisions, d.orders = []int{64}, []ByteOrder{LittleEndian}
	case MILC:
		d.checksum, d.wrap, d.read, d.precisions = milc.Checksum(), milc.Wrap, milc.Read, []int{32}
	case NPY:
		d.wrap, d.orders = npy.Wrap, []ByteOrder{LittleEndian, BigEndian}
	}
	return d
}

// holds says why a format has no place for a shape.
func (f Format) holds(s Shape) error {
	var only string
	switch {
	case f == NPY:
		return nil
	case f == NERSC && (!s.Special || len(s.Size) != 4):
		only = "SU(N) in four dimensions"
	case f != NERSC && (!s.Special || len(s.Size) != 4 || s.N != 3):
		only = "SU(3) in four dimensions"
	case f == OpenQCD && slices.ContainsFunc(s.Size, func(l int) bool { return l%2 != 0 }):
		only = "even extents"
	default:
		return nil
	}
	return fmt.Errorf("the %s format cannot hold %v, only %s; npy holds any field", f, s, only)
}
