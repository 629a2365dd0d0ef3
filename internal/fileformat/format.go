// Package fileformat names the formats of configuration files, and says what each can hold.
// A job is checked against it before any work; io/config reads and writes the files.
package fileformat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"latflow/internal/lie"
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

// HoldsOpen reports whether the format's files may have open boundaries.
func (f Format) HoldsOpen() bool { return f == OpenQCD || f == NPY }

// CheckShape says why the format has no place for a shape.
func (f Format) CheckShape(s Shape) error {
	var only string
	switch {
	case f == NPY:
		return nil
	case s.Open && !f.HoldsOpen():
		return fmt.Errorf("the %s format cannot hold open boundaries; openqcd and npy can", f)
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

// Limits on a shape. They keep every byte count far inside an int64.
const (
	MaxN     = 1024
	MaxDim   = 4
	maxReals = 1 << 47 // a petabyte
)

// Shape says what a configuration is made of.
type Shape struct {
	N       int   // the links are N×N complex matrices; 0 means one real per site
	Special bool  // SU(N) rather than U(N)
	Size    []int // global extents, x first and time last; none for a single matrix
	Open    bool  // open boundaries in time: the time links of the last slice are zero
}

// Group names the field: "SU(3)", "U(1)" or "scalar".
func (s Shape) Group() string {
	if s.N == 0 {
		return "scalar"
	}
	return lie.Group{N: s.N, Special: s.Special}.String()
}

// String gives, for example, "SU(3) on 4x4x4x8".
func (s Shape) String() string {
	if len(s.Size) == 0 {
		return "one " + s.Group() + " matrix"
	}
	if s.Open {
		return s.Group() + " on " + phrase.Extents(s.Size, "x") + " with open boundaries"
	}
	return s.Group() + " on " + phrase.Extents(s.Size, "x")
}

// Volume is the number of sites.
func (s Shape) Volume() int64 {
	n := int64(1)
	for _, l := range s.Size {
		n *= int64(l)
	}
	return n
}

// Links is the number of matrices per site.
func (s Shape) Links() int { return max(len(s.Size), 1) }

// SiteReals is the number of reals per site, with full matrices.
func (s Shape) SiteReals() int { return max(s.Links()*2*s.N*s.N, 1) }

// Validate refuses a shape that is impossible or past the limits.
func (s Shape) Validate() error {
	switch {
	case s.N < 0 || s.N > MaxN:
		return fmt.Errorf("matrices of size %d: the limit is %d", s.N, MaxN)
	case s.Special && s.N < 2:
		return fmt.Errorf("SU(%d) is not a gauge group", s.N)
	case len(s.Size) > MaxDim:
		return fmt.Errorf("%d dimensions: the limit is %d", len(s.Size), MaxDim)
	case s.N == 0 && len(s.Size) == 0:
		return errors.New("a scalar field needs a lattice")
	}
	reals := int64(s.SiteReals())
	for _, l := range s.Size {
		if l < 1 {
			return fmt.Errorf("impossible lattice: %v", s)
		}
		if int64(l) > maxReals/reals {
			return fmt.Errorf("lattice too large: %v would take over a petabyte", s)
		}
		reals *= int64(l)
	}
	return nil
}
