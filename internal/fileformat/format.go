// Package fileformat names the formats of configuration files, and says what each can hold.
// A job is checked against it before any work; io/config reads and writes the files.
package fileformat

import (
	"fmt"
	"slices"
	"strings"

	"latflow/internal/phrase"
)

// A Format is the name that users type.
type Format string

// The formats. SciDAC and HiRep are only read.
const (
	NERSC   Format = "nersc"
	ILDG    Format = "ildg"
	OpenQCD Format = "openqcd"
	MILC    Format = "milc"
	NPY     Format = "npy"
	SciDAC  Format = "scidac"
	HiRep   Format = "hirep"
)

// Writable lists the formats that can be written.
func Writable() []Format { return []Format{NERSC, ILDG, OpenQCD, MILC, NPY} }

// Parse returns the writable format of that name, in any letter case.
func Parse(name string) (Format, error) {
	f := Format(strings.ToLower(name))
	if !slices.Contains(Writable(), f) {
		return "", fmt.Errorf("cannot write the format %q: choose from %v", name, Writable())
	}
	return f, nil
}

// Precisions lists the bits of a real that are written, the default first.
func (f Format) Precisions() []int {
	switch f {
	case OpenQCD:
		return []int{64}
	case MILC:
		return []int{32}
	}
	return []int{64, 32}
}

// CheckPrecision says why the format cannot be written with so many bits.
func (f Format) CheckPrecision(bits int) error {
	if !slices.Contains(f.Precisions(), bits) {
		return fmt.Errorf("the %s format cannot hold precision %d, only %s", f, bits, phrase.Extents(f.Precisions(), " or "))
	}
	return nil
}

// CheckShape says why the format has no place for a shape.
func (f Format) CheckShape(s Shape) error {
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
