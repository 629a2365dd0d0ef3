package payload

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"latflow/decomp/comm"
)

// Sum is the state of a checksum: of some sites, or of all.
type Sum [2]uint32

// ParseSum reads one word of the checksum of the given name.
func ParseSum(name, text string) (uint32, error) {
	sum, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 32)
	if err != nil {
		return 0, fmt.Errorf("%s is not a 32-bit hexadecimal number: %.40q", name, text)
	}
	return uint32(sum), nil
}

// Checksum is a checksum whose parts can be taken in any order. The zero value
// is no checksum.
type Checksum struct {
	// Of sums whole sites as stored, the first being number `site` in the file.
	Of func(l *Layout, data []byte, site int64) Sum
	// Xor says that parts combine by exclusive or, not by addition modulo 2³².
	Xor bool
}

// Combine joins the sums of two sets of sites.
func (c Checksum) Combine(a, b Sum) Sum {
	if c.Xor {
		return Sum{a[0] ^ b[0], a[1] ^ b[1]}
	}
	return Sum{a[0] + b[0], a[1] + b[1]}
}

// Tally is what a transfer saw.
type Tally struct {
	Sum         Sum
	Unitarity   float64 // the largest modulus of an element of U U† - 1 read
	Determinant float64 // the largest |det U - 1| read, for SU(N)
	NotFinite   int64   // 1 + the index of the first site read with a NaN or infinity, or 0
	// Of the time links of the last slice, so many were zero, and so many were read with their sign turned.
	Zero, Negated int64
}

func (t *Tally) merge(o Tally, c Checksum) {
	t.Sum = c.Combine(t.Sum, o.Sum)
	t.Unitarity = max(t.Unitarity, o.Unitarity)
	t.Determinant = max(t.Determinant, o.Determinant)
	t.Zero, t.Negated = t.Zero+o.Zero, t.Negated+o.Negated
	if t.NotFinite == 0 || o.NotFinite != 0 && o.NotFinite < t.NotFinite {
		t.NotFinite = o.NotFinite
	}
}

// Total joins the tallies of all ranks. Collective.
func (t Tally) Total(c comm.Comm, checksum Checksum) (total Tally) {
	for _, part := range comm.Gather(c, []Tally{t}) {
		total.merge(part[0], checksum)
	}
	return total
}

// NotFinite is the error for a NaN or an infinity at a site.
func NotFinite(site int64, size []int) error {
	return fmt.Errorf("the field is not finite: NaN or infinity at site %v", Coordinates(site, size))
}

// CheckBoundary refuses a whole field that is neither open, if its shape says so, nor periodic or antiperiodic in time.
func (t Tally) CheckBoundary(s Shape) error {
	if t.Zero+t.Negated == 0 && !s.Open {
		return nil
	}
	switch slice := s.Volume() / int64(s.Size[len(s.Size)-1]); {
	case s.Open && t.Zero != slice:
		return fmt.Errorf("the boundary is neither open nor periodic: %d of the %d time links of the last slice are zero", t.Zero, slice)
	case !s.Open && t.Zero == slice:
		return errors.New("the time links of the last slice are zero, and latflow reads open boundaries only from openqcd and npy files")
	case t.Negated != 0 && t.Negated != slice:
		return fmt.Errorf("the links are not in %s: %d of the %d time links of the last slice have determinant -1", s.Group(), t.Negated, slice)
	}
	return nil
}
