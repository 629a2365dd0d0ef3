package comm

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

type statusError struct {
	message string
	status  int
}

func (e statusError) Error() string   { return e.message }
func (e statusError) ExitStatus() int { return e.status }

// encodeError gives the exit status, if there is one, a space and the message; for nil, nothing.
func encodeError(err error) []byte {
	var s interface{ ExitStatus() int }
	if errors.As(err, &s) {
		return fmt.Append(nil, s.ExitStatus(), " ", err.Error())
	}
	if err != nil {
		return []byte(" " + err.Error())
	}
	return nil
}

func decodeError(b []byte) error {
	number, message, _ := strings.Cut(string(b), " ")
	if status, err := strconv.Atoi(number); err == nil {
		return statusError{message, status}
	}
	return errors.New(message)
}

// OnRoot does something on rank 0, and gives all ranks its error. Collective.
func OnRoot(c Comm, do func() error) (err error) {
	if c.Rank() == 0 {
		err = do()
	}
	return Agree(c, err)
}

// FromRoot runs find on rank 0, and returns its result on all. Collective.
func FromRoot[T any](c Comm, find func() (T, error)) (v T, err error) {
	var b bytes.Buffer
	if err := OnRoot(c, func() (err error) {
		if v, err = find(); err != nil || c.Size() == 1 {
			return err
		}
		return gob.NewEncoder(&b).Encode(v)
	}); err != nil {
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

// Gather returns each rank's v, bit for bit and in rank order. T has a fixed size
// and exported fields, as for encoding/binary. Lengths may differ. Collective.
func Gather[T any](c Comm, v []T) [][]T {
	mine, _ := binary.Append(nil, binary.LittleEndian, v) // neither call can fail on such a T
	all := make([][]T, c.Size())
	for rank, b := range c.Allgather(mine) {
		all[rank] = make([]T, len(b)/binary.Size(new(T)))
		_, _ = binary.Decode(b, binary.LittleEndian, all[rank])
	}
	return all
}

// Max returns the largest x of all ranks, or NaN if one has NaN. Collective.
func Max(c Comm, x float64) float64 {
	return slices.Max(slices.Concat(Gather(c, []float64{x})...))
}

// Min returns the smallest x of all ranks. Collective.
func Min(c Comm, x float64) float64 { return -Max(c, -x) }
