package comm

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Agree makes an error on one rank an error on all. It returns nil if every
// rank passes nil. Otherwise every rank returns the message of the lowest
// rank that failed, with the exit status of that error if it has (or wraps) a
// method ExitStatus() int. That rank gets its own error back; errors.Is on
// the result may therefore differ between ranks. Collective.
func Agree(c Comm, err error) error {
	if !Any(c, err != nil) {
		return nil
	}
	for rank, b := range c.Allgather(encodeError(err)) {
		switch {
		case len(b) == 0:
		case rank == c.Rank():
			return err
		default:
			return decodeError(b)
		}
	}
	panic("comm: the ranks make different collective calls")
}

// statusError is an error that asks for an exit status.
type statusError struct {
	message string
	status  int
}

func (e statusError) Error() string   { return e.message }
func (e statusError) ExitStatus() int { return e.status }

// The first byte of an encoded error says whether a status precedes the message.
const (
	plainError byte = iota
	errorWithStatus
)

func encodeError(err error) []byte {
	if err == nil {
		return nil
	}
	b := []byte{plainError}
	var s interface{ ExitStatus() int }
	if errors.As(err, &s) {
		b = binary.AppendVarint([]byte{errorWithStatus}, int64(s.ExitStatus()))
	}
	return append(b, err.Error()...)
}

func decodeError(b []byte) error {
	if b[0] == plainError {
		return errors.New(string(b[1:]))
	}
	status, n := binary.Varint(b[1:])
	return statusError{string(b[1+n:]), int(status)}
}

// Any reports whether flag is set on some rank. Collective.
func Any(c Comm, flag bool) bool {
	var count [1]int64
	if flag {
		count[0] = 1
	}
	c.SumInt64(count[:])
	return count[0] > 0
}

// AllgatherFloat64 returns each rank's v, bit for bit and in rank order.
// Lengths may differ. Collective.
func AllgatherFloat64(c Comm, v []float64) [][]float64 {
	mine := make([]byte, 0, 8*len(v))
	for _, x := range v {
		mine = binary.LittleEndian.AppendUint64(mine, math.Float64bits(x))
	}
	all := make([][]float64, c.Size())
	for rank, b := range c.Allgather(mine) {
		all[rank] = make([]float64, len(b)/8)
		for i := range all[rank] {
			all[rank][i] = math.Float64frombits(binary.LittleEndian.Uint64(b[8*i:]))
		}
	}
	return all
}

// Max returns the largest x of all ranks, or NaN if one has NaN. Collective.
func Max(c Comm, x float64) float64 {
	return slices.Max(slices.Concat(AllgatherFloat64(c, []float64{x})...))
}
