package payload

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"latflow/internal/fileformat"
)

// Layout is all that a file's header says: what it holds, where and how.
// It is plain data, so that one rank can parse it and tell the others.
type Layout struct {
	Shape
	Encoding
	Offset int64 // of the first number
	// Axes has no Order if that is the common one. TimeFirst says that the directions are t, x, y, z.
	Axes      fileformat.Axes
	TimeFirst bool

	HasChecksum          bool
	Sum                  Sum
	Plaquette, LinkTrace Stated
	Sequence             int64  // the place in its chain; 0 if the file does not say
	Label                string // of the ensemble, if latflow wrote the file

	GroupInferred bool   // Special comes from the first links, not from the header
	EitherOrder   bool   // the byte order is a guess, for the checksum to confirm
	SiteList      int64  // offset of a table of the stored sites' indices; 0 if none
	Doubt         string // the likely cause, if the checksum fails
}

// Hints supply what a file may not state.
type Hints struct {
	Size []int           // the extents of bare links
	Axes fileformat.Axes // of a NumPy array
}

// SiteBytes is the stored size of one site.
func (l Layout) SiteBytes() int {
	return max(l.Links()*l.linkReals(l.N), 1) * l.Precision / 8
}

// Bytes is the stored size of all sites.
func (l Layout) Bytes() int64 { return l.Volume() * int64(l.SiteBytes()) }

// End is the offset after the last number.
func (l Layout) End() int64 { return l.Offset + l.Bytes() }

// Probe looks at the place where the numbers should end. It fails for an
// invalid shape or a shorter file, and reports whether more bytes follow.
func (l Layout) Probe(r io.ReaderAt) (more bool, err error) {
	if err := l.Validate(); err != nil {
		return false, err
	}
	n, err := r.ReadAt(make([]byte, 2), l.End()-1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return false, err
	case n == 0:
		return false, fmt.Errorf("%w, or its header is wrong: %v needs %d bytes%s", ErrTruncated, l.Shape, l.End(), l.OtherGroup(r))
	}
	return n == 2, nil
}

// CheckLength fails for an invalid shape, and unless the numbers end with the file.
func (l Layout) CheckLength(r io.ReaderAt) error {
	more, err := l.Probe(r)
	if more {
		return fmt.Errorf("the file is longer than %v needs%s", l.Shape, l.OtherGroup(r))
	}
	return err
}

// Fills reports whether the numbers end with the file.
func (l Layout) Fills(r io.ReaderAt) bool { return l.compareLength(r) == 0 }

// compareLength is negative if the numbers end before the file does, and positive if they cannot all be read.
func (l Layout) compareLength(r io.ReaderAt) int {
	if l.Validate() != nil {
		return 1
	}
	n, err := r.ReadAt(make([]byte, 2), l.End()-1)
	if err != nil && !errors.Is(err, io.EOF) {
		return 1 // Probe reports the error
	}
	return 1 - n
}

// FitGroup returns the layout with the N whose links end with the file, if there is one. It only reads forwards.
func (l Layout) FitGroup(r io.ReaderAt) (Layout, bool) {
	if l.N == 0 || l.Storage > DropRow {
		return l, false
	}
	other := l
	for other.N = 1; ; other.N++ {
		if other.Special = l.Special && other.N > 1; other.linkReals(other.N) == 0 {
			continue
		}
		if sign := other.compareLength(r); sign == 0 {
			return other, true
		} else if sign > 0 {
			return l, false
		}
	}
}

// OtherGroup ends the message of a wrong length with the group that would fit it, if any does.
func (l Layout) OtherGroup(r io.ReaderAt) string {
	if other, ok := l.FitGroup(r); ok {
		return ", but its length fits " + other.Group()
	}
	return ""
}

// ErrTruncated reports a file that ends too early.
var ErrTruncated = errors.New("the file is truncated")

// ReadFull fills p from the given offset.
func ReadFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n < len(p):
		return ErrTruncated
	}
	return nil
}

// Stated is a value that a header gives for the reader to check.
type Stated struct {
	Known     bool
	Value     float64
	Tolerance float64 // absolute
}

// ParseStated reads a decimal number. The tolerance is that of the writer's
// arithmetic plus one unit of the last digit printed. That unit counts for at
// most 1e-3, because "0.5" is 0.500000 with its zeros dropped.
func ParseStated(text string, tolerance float64) (Stated, error) {
	// Fortran writes its exponents with a D.
	number := strings.Replace(strings.ToLower(strings.TrimSpace(text)), "d", "e", 1)
	v, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return Stated{}, fmt.Errorf("%.40q is not a finite number", text)
	}
	mantissa, exponent, _ := strings.Cut(number, "e")
	_, decimals, _ := strings.Cut(mantissa, ".")
	power, _ := strconv.Atoi(exponent) // 0 if there is none
	return Stated{true, v, tolerance + min(math.Pow10(power-len(decimals)), 1e-3)}, nil
}

// Info is what a writer puts in a header besides the layout.
type Info struct {
	Plaquette, LinkTrace float64
	Sequence             int64
	Label                string
}

// Date stands where a reader wants a date. It is fixed, so that a file
// depends on its configuration alone.
const Date = "Thu Jan  1 00:00:00 1970 UTC"

// Sum is the state of a checksum: of some sites, or of all.
type Sum [2]uint32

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
