// Package openqcd knows openQCD's export format: four extents and the
// plaquette, then little-endian double-precision SU(3) links. Other groups
// are read in the same layout.
//
// Only odd sites have records, with t slowest, then x, y and z. The record of
// n holds U_mu(n) and U_mu(n-mu) for mu = t, x, y, z. So the links of an even
// site lie in the records of its four upper neighbours, and ranks share the
// records along their boundaries.
package openqcd

import (
	"encoding/binary"
	"io"
	"math"

	"latflow/io/internal/payload"
)

const (
	headerBytes = 24
	// These are the sizes for SU(3), which is all that is written.
	linkReals   = 18
	siteReals   = 4 * linkReals
	linkBytes   = 8 * linkReals
	recordBytes = 8 * linkBytes

	// maxExtent only serves to tell this format, which has no magic number,
	// from text and other files.
	maxExtent = 1 << 20
	// tolerance leaves room for a writer's plain sum over a large lattice.
	// The plaquette is the only check that the format has.
	tolerance = 1e-12
)

// The axes, in a block's order.
const (
	xAxis = iota
	yAxis
	zAxis
	tAxis
)

// slot is the place of U_mu(n) in the record of n. U_mu(n-mu) follows it.
func slot(mu int) int { return 2 * ((mu + 1) % 4) }

// record is the number of the record of an odd site.
func record(size []int, x, y, z, t int) int64 {
	return payload.Index([]int{z, y, x, t}, []int{size[zAxis], size[yAxis], size[xAxis], size[tAxis]}) / 2
}

// Recognize reports whether head starts with four plausible even extents.
func Recognize(head []byte) bool {
	if len(head) < 16 {
		return false
	}
	for i := range 4 {
		if extent := binary.LittleEndian.Uint32(head[4*i:]); extent == 0 || extent > maxExtent || extent%2 != 0 {
			return false
		}
	}
	return true
}

// Parse reads the header of a recognised file, and checks that the file is
// exactly as long as its lattice needs. That length gives the group.
func Parse(r io.ReaderAt) (l payload.Layout, err error) {
	var head [headerBytes]byte
	if err := payload.ReadFull(r, head[:], 0); err != nil {
		return l, err
	}
	l.N, l.Special, l.Precision, l.Little, l.Offset = 3, true, 64, true, headerBytes
	for mu := range 4 {
		l.Size = append(l.Size, int(binary.LittleEndian.Uint32(head[2*slot(mu):])))
	}
	l, fits := l.FitGroup(r)
	trace := math.Float64frombits(binary.LittleEndian.Uint64(head[16:]))
	l.Plaquette = payload.Stated{Known: true, Value: trace / float64(l.N), Tolerance: tolerance}
	if fits {
		return l, nil
	}
	return l, l.CheckLength(r)
}

// Wrap returns the bytes before and after the links.
func Wrap(l payload.Layout, info payload.Info) (head, tail []byte) {
	for _, mu := range []int{tAxis, xAxis, yAxis, zAxis} {
		head = binary.LittleEndian.AppendUint32(head, uint32(l.Size[mu]))
	}
	return binary.LittleEndian.AppendUint64(head, math.Float64bits(3*info.Plaquette)), nil
}

// slab is a task: some planes of constant x, with all of the block's y and z,
// followed through some time slices. Each slice needs its neighbour in time,
// which the step before has left in memory.
type slab struct{ x, nx, t, nt int }

// slabs cuts a block into tasks, and says how many to do at once, so that
// their buffers hold about an eighth of a large block.
func slabs(origin, size []int, workers int) (tasks []slab, width, concurrent int) {
	const maxWidth, duration = 8, 8
	planes := size[xAxis] * size[tAxis]
	concurrent = max(min(workers, planes/32), 1)
	width = min(max(planes/(16*concurrent)-1, 1), maxWidth, size[xAxis])
	for t := 0; t < size[tAxis]; t += duration {
		for x := 0; x < size[xAxis]; x += width {
			tasks = append(tasks, slab{
				origin[xAxis] + x, min(width, size[xAxis]-x),
				origin[tAxis] + t, min(duration, size[tAxis]-t),
			})
		}
	}
	return tasks, width, concurrent
}
