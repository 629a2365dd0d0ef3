// Package payload is what the file formats share: the description of a stored
// field, the conversion of its numbers, and the parallel transfer between a
// rank's block and its part of a file.
//
// The common order, slowest index first, is t, z, y, x, direction (x first),
// row, column, real/imaginary.
package payload

import (
	"fmt"

	"latflow/fields"
	"latflow/internal/fileformat"
)

// Block is one rank's part of one configuration.
type Block = fields.Block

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
func BoxVolume(b Block, s Shape) (int64, error) {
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
