// Package payload is what the file formats share: the description of a stored
// field, the conversion of its numbers, and the parallel transfer between a
// rank's block and its part of a file.
//
// The common order, slowest index first, is t, z, y, x, direction (x first),
// row, column, real/imaginary.
package payload

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/internal/finite"
)

// Shape says what a configuration is made of.
type Shape = fileformat.Shape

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
func BoxVolume(b fields.Block, s Shape) (int64, error) {
	origin, size := b.Box()
	ok := len(origin) == len(s.Size) && len(size) == len(s.Size)
	for i := 0; ok && i < len(size); i++ {
		ok = origin[i] >= 0 && size[i] > 0 && origin[i]+size[i] <= s.Size[i]
	}
	if !ok {
		return 0, fmt.Errorf("a block of size %v at %v does not fit %v", size, origin, s)
	}
	return Shape{Size: size}.Volume(), nil
}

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

// lastBytes counts the file's bytes from the last of the numbers on, up to two. It fails for an invalid shape.
func (l Layout) lastBytes(r io.ReaderAt) (int, error) {
	if err := l.Validate(); err != nil {
		return 0, err
	}
	last, err := ReadUpTo(r, 2, l.End()-1)
	return len(last), err
}

// Probe looks at the place where the numbers should end. It fails for an
// invalid shape or a shorter file, and reports whether more bytes follow.
func (l Layout) Probe(r io.ReaderAt) (more bool, err error) {
	last, err := l.lastBytes(r)
	if err == nil && last == 0 {
		err = fmt.Errorf("%w, or its header is wrong: %v needs %d bytes%s", ErrTruncated, l.Shape, l.End(), l.OtherGroup(r))
	}
	return err == nil && last > 1, err
}

// CheckLength fails for an invalid shape, and unless the numbers end with the file.
func (l Layout) CheckLength(r io.ReaderAt) error {
	more, err := l.Probe(r)
	if more {
		return fmt.Errorf("the file is longer than %v needs%s", l.Shape, l.OtherGroup(r))
	}
	return err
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
		if last, err := other.lastBytes(r); err != nil || last == 0 {
			return l, false
		} else if last == 1 {
			return other, true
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
	if err != nil || !finite.All(v) {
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
