package payload

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"

	"latflow/decomp/comm"
)

// OpenRegular opens a file for reading and returns its size. It refuses a
// pipe, where opening would wait and reading at an offset is impossible.
func OpenRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, 0, errors.New("not a regular file")
	}
	var f *os.File
	if err == nil {
		f, err = os.Open(path)
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err // the caller names the file
	}
	if err != nil {
		return nil, 0, err
	}
	return f, info.Size(), nil
}

// Plain is an uncompressed Source.
type Plain struct{ File io.ReaderAt }

// NewReader returns the file itself.
func (p Plain) NewReader() io.ReaderAt { return p.File }

// Sequential is false.
func (Plain) Sequential() bool { return false }

// FromRoot runs find on rank 0, and returns its result on all. Collective.
func FromRoot[T any](c comm.Comm, find func() (T, error)) (T, error) {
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
	if err = comm.Agree(c, err); err != nil {
		return v, err
	}
	if message := c.Broadcast(b.Bytes(), 0); c.Rank() != 0 {
		err = gob.NewDecoder(bytes.NewReader(message)).Decode(&v)
	}
	return v, comm.Agree(c, err)
}
