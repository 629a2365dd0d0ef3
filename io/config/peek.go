package config

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"latflow/io/internal/payload"
)

// peekSide is the side of the square of sites that stands for a whole file.
const peekSide = 4

// A patch is a Block of the first sites along the first two axes.
type patch struct {
	size  []int
	reals []float64
}

func (p patch) Box() (origin, size []int)        { return make([]int, len(p.size)), p.size }
func (p patch) ReadRow(at []int, dst []float64)  { copy(dst, p.from(at)) }
func (p patch) WriteRow(at []int, src []float64) { copy(p.from(at), src) }

func (p patch) from(at []int) []float64 {
	return p.reals[payload.Index(at, p.size)*int64(len(p.reals))/Shape{Size: p.size}.Volume():]
}

// peek returns the numbers of a few sites, unchecked.
func (d description) peek(src payload.Source) ([]float64, error) {
	p := patch{size: slices.Repeat([]int{1}, len(d.Layout.Size))}
	for axis := range min(len(p.size), 2) {
		p.size[axis] = min(d.Layout.Size[axis], peekSide)
	}
	p.reals = make([]float64, Shape{Size: p.size}.Volume()*int64(d.Layout.SiteReals()))
	_, err := driverOf(d.Format).read(&payload.Transfer{Layout: d.Layout, Block: p}, src)
	return p.reals, err
}

// looksSpecial reports whether the first links have determinant 1, but for the sign of an antiperiodic boundary.
func (d description) looksSpecial(src payload.Source) (bool, error) {
	d.Layout.Special = true
	reals, err := d.peek(src)
	return payload.AreSpecial(reals, d.Layout.N), err
}

// Signature is the same for files of one configuration, in any format and precision: it is a hash of the
// first row of the first links, in single precision. It reads on this rank alone.
func (f *File) Signature() (uint64, error) {
	reals, err := description{Format: f.Format, Layout: f.layout}.peek(f.source)
	var rounded []byte
	n := f.Shape.N
	for link := range slices.Chunk(reals, max(2*n*n, 1)) {
		for _, x := range link[:max(2*n, 1)] {
			rounded = binary.LittleEndian.AppendUint32(rounded, math.Float32bits(float32(x)))
		}
	}
	return xxhash.Sum64(rounded), err
}
