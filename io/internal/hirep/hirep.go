// Package hirep reads the files of HiRep. All is big-endian: N and the extents T, X, Y, Z as int32, the
// plaquette, and then links in double precision, with t slowest and z fastest, and the directions t, x, y, z.
// HiRep stores SU(2) as quaternions or as matrices, and only the length tells which.
package hirep

import (
	"encoding/binary"
	"io"
	"math"

	"latflow/internal/fileformat"
	"latflow/io/internal/payload"
)

const (
	headerBytes = 28
	// maxExtent only serves to tell this format, which has no magic number, from other files.
	maxExtent = 1 << 16
	// tolerance leaves room for a writer's plain sum over a large lattice.
	tolerance = 1e-10
)

func integer(head []byte, i int) int { return int(binary.BigEndian.Uint32(head[4*i:])) }

// Recognize reports whether head starts with a plausible N and four plausible extents.
func Recognize(head []byte) bool {
	ok := len(head) >= 20 && integer(head, 0) <= fileformat.MaxN
	for i := 0; ok && i < 5; i++ {
		ok = integer(head, i) > 0 && integer(head, i) <= maxExtent
	}
	return ok
}

// Parse reads the header of a recognised file, and checks that the file is exactly as long as it says.
func Parse(r io.ReaderAt) (l payload.Layout, err error) {
	head := make([]byte, headerBytes)
	if err := payload.ReadFull(r, head, 0); err != nil {
		return l, err
	}
	l.N, l.Size = integer(head, 0), []int{integer(head, 2), integer(head, 3), integer(head, 4), integer(head, 1)}
	l.Precision, l.Offset, l.GroupInferred = 64, headerBytes, true
	l.Special = l.N > 1
	l.Axes.Order, l.TimeFirst = []int{3, 0, 1, 2, 4}, true
	l.Plaquette = payload.Stated{Known: true, Value: math.Float64frombits(binary.BigEndian.Uint64(head[20:])), Tolerance: tolerance}
	quaternions := l
	if quaternions.Storage = payload.Quaternion; l.N == 2 && quaternions.CheckLength(r) == nil {
		return quaternions, nil
	}
	return l, l.CheckLength(r)
}
