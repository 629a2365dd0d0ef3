// Package payload is what the file formats share: the description of a stored
// field, the conversion of its numbers, and the parallel transfer between a
// rank's block and its part of a file.
//
// The common order, slowest index first, is t, z, y, x, direction (x first),
// row, column, real/imaginary.
package payload

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Limits on a shape. They keep every byte count far inside an int64.
const (
	MaxN     = 1024
	MaxDim   = 4
	maxReals = 1 << 47 // a petabyte
)

// Block is one rank's part of one configuration; config.Block has the contract.
type Block interface {
	Box() (origin, size []int)
	ReadRow(at []int, dst []float64)
	WriteRow(at []int, src []float64)
}

// Shape says what a configuration is made of.
type Shape struct {
	N       int   // the links are N×N complex matrices; 0 means one real per site
	Special bool  // SU(N) rather than U(N)
	Size    []int // global extents, x first and time last; none for a single matrix
}

// Group names the field: "SU(3)", "U(1)" or "scalar".
func (s Shape) Group() string {
	switch {
	case s.N == 0:
		return "scalar"
	case s.Special:
		return fmt.Sprintf("SU(%d)", s.N)
	}
	return fmt.Sprintf("U(%d)", s.N)
}

// String gives, for example, "SU(3) on 4x4x4x8".
func (s Shape) String() string {
	if len(s.Size) == 0 {
		return "one " + s.Group() + " matrix"
	}
	extents := make([]string, len(s.Size))
	for i, l := range s.Size {
		extents[i] = strconv.Itoa(l)
	}
	return s.Group() + " on " + strings.Join(extents, "x")
}

// Volume is the number of sites.
func (s Shape) Volume() int64 { return product(s.Size) }

// Links is the number of matrices per site.
func (s Shape) Links() int { return max(len(s.Size), 1) }

// SiteReals is the number of reals per site in a Block.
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

func product(extents []int) int64 {
	n := int64(1)
	for _, l := range extents {
		n *= int64(l)
	}
	return n
}

// Coordinates returns the site at a position in the common order.
func Coordinates(site int64, size []int) []int {
	at := make([]int, len(size))
	for i, l := range size {
		at[i] = int(site % int64(l))
		site /= int64(l)
	}
	return at
}

// Index is the inverse of Coordinates.
func Index(at, size []int) int64 {
	var site int64
	for i := len(size) - 1; i >= 0; i-- {
		site = site*int64(size[i]) + int64(at[i])
	}
	return site
}

// BoxVolume returns the number of sites in b, which must lie inside s.
func BoxVolume(b Block, s Shape) (int64, error) {
	origin, size := b.Box()
	ok := len(origin) == len(s.Size) && len(size) == len(s.Size)
	for i := 0; ok && i < len(size); i++ {
		ok = origin[i] >= 0 && size[i] > 0 && origin[i]+size[i] <= s.Size[i]
	}
	if !ok {
		return 0, fmt.Errorf("a block of size %v at %v does not fit %v", size, origin, s)
	}
	return product(size), nil
}
