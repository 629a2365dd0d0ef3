package comm

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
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

// OnRoot does something on rank 0, and gives all ranks its error. Collective.
func OnRoot(c Comm, do func() error) (err error) {
	if c.Rank() == 0 {
		err = do()
	}
	return Agree(c, err)
}

// FromRoot runs find on rank 0, and returns its result on all. Collective.
func FromRoot[T any](c Comm, find func() (T, error)) (T, error) {
	var (
		v   T
		err error
		b   bytes.Buffer
	)
	if c.Rank() == 0 {
		if v, err = find(); err == nil && c.Size() > 1 {
			err = gob.NewEncoder(&b).Encode(v)
		}
	}
	if err = Agree(c, err); err != nil {
		return v, err
	}
	if message := c.Broadcast(b.Bytes(), 0); c.Rank() != 0 {
		err = gob.NewDecoder(bytes.NewReader(message)).Decode(&v)
	}
	return v, Agree(c, err)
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
	mine, _ := binary.Append(nil, binary.LittleEndian, v) // neither call can fail on float64
	all := make([][]float64, c.Size())
	for rank, b := range c.Allgather(mine) {
		all[rank] = make([]float64, len(b)/8)
		_, _ = binary.Decode(b, binary.LittleEndian, all[rank])
	}
	return all
}

// Max returns the largest x of all ranks, or NaN if one has NaN. Collective.
func Max(c Comm, x float64) float64 {
	return slices.Max(slices.Concat(AllgatherFloat64(c, []float64{x})...))
}
