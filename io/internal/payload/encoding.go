package payload

import (
	"encoding/binary"
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Storage says which part of a matrix is stored.
type Storage int

// The ways to store a link. Only the first two are written.
const (
	Full       Storage = iota
	DropRow            // the first N-1 rows of SU(N)
	Parameters         // N²-1 reals, for SU(2) and SU(3)
	Quaternion         // q0 + i (q1 σ1 - q2 σ2 + q3 σ3), for SU(2)
	Angle              // θ of exp(iθ), for U(1)
)

// Encoding says how links become bytes.
type Encoding struct {
	Precision int // bits per real: 32 or 64
	Little    bool
	Storage   Storage
}

// Order is the byte order.
func (e Encoding) Order() binary.ByteOrder {
	if e.Little {
		return binary.LittleEndian
	}
	return binary.BigEndian
}

func (e Encoding) linkReals(n int) int {
	switch e.Storage {
	case DropRow:
		return 2 * n * (n - 1)
	case Parameters:
		return n*n - 1
	case Quaternion:
		return 4
	case Angle:
		return 1
	}
	return 2 * n * n
}

// native reports whether numbers are stored just as they lie in memory.
func (e Encoding) native() bool { return e.Precision == 64 && e.Little != cpu.IsBigEndian }

func bytesOf(xs []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(xs))), 8*len(xs))
}

// copyReversed copies doubles into the other byte order.
func copyReversed(dst, src []byte) {
	for i := 0; i+8 <= len(src); i += 8 {
		binary.BigEndian.PutUint64(dst[i:i+8:i+8], binary.LittleEndian.Uint64(src[i:i+8:i+8]))
	}
}

// Put stores the reals of src in dst.
func (e Encoding) Put(dst []byte, src []float64) {
	switch {
	case e.native():
		copy(dst[:8*len(src)], bytesOf(src))
	case e.Precision == 64:
		copyReversed(dst, bytesOf(src))
	case e.Little:
		for i, x := range src {
			binary.LittleEndian.PutUint32(dst[4*i:4*i+4:4*i+4], math.Float32bits(float32(x)))
		}
	default:
		for i, x := range src {
			binary.BigEndian.PutUint32(dst[4*i:4*i+4:4*i+4], math.Float32bits(float32(x)))
		}
	}
}

// Get fills dst with the reals stored in src.
func (e Encoding) Get(dst []float64, src []byte) {
	switch {
	case e.native():
		copy(bytesOf(dst), src[:8*len(dst)])
	case e.Precision == 64:
		copyReversed(bytesOf(dst), src[:8*len(dst)])
	case e.Little:
		for i := range dst {
			dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(src[4*i : 4*i+4 : 4*i+4])))
		}
	default:
		for i := range dst {
			dst[i] = float64(math.Float32frombits(binary.BigEndian.Uint32(src[4*i : 4*i+4 : 4*i+4])))
		}
	}
}

// storable reports whether all of xs are finite at this precision.
func (e Encoding) storable(xs []float64) bool {
	limit := math.Float64bits(math.MaxFloat64)
	if e.Precision == 32 {
		limit = math.Float64bits(math.MaxFloat32)
	}
	var borrow uint64 // magnitudes order as their bits do, with NaN above all
	for _, x := range xs {
		borrow |= limit - math.Float64bits(x)&^(1<<63)
	}
	return borrow>>63 == 0
}
