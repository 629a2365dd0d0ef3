package run

import (
	"slices"

	"latflow/decomp"
)

// eachRow passes the rows along x of a whole configuration to visit.
func eachRow(lattice decomp.Lattice, values []float64, visit func(at []int, row []float64)) {
	length, site := len(values)/(lattice.Volume()/lattice.Size[0]), 0
	for row := range slices.Chunk(values, length) {
		at := decomp.Site(site, lattice.Size)
		visit(at[:lattice.Dims], row)
		site += lattice.Size[0]
	}
}

// A corner takes a whole configuration from a file, and keeps the first width numbers of its first rows along x.
type corner struct {
	size  []int
	rows  [][]float64
	width int
}

func (c *corner) Box() (origin, size []int) { return make([]int, len(c.size)), c.size }

func (c *corner) ReadRow([]int, []float64) { panic("a corner is only written") }

func (c *corner) WriteRow(at []int, values []float64) {
	var site decomp.Coord
	copy(site[:], at)
	if x, y := site[0], site[1]; x < c.width && y < len(c.rows) && site[2]+site[3] == 0 {
		copy(c.rows[y][x:], values)
	}
}

func newCorner(size []int, rows, width int) *corner {
	c := &corner{size: size, width: width}
	for range rows {
		c.rows = append(c.rows, make([]float64, width))
	}
	return c
}
