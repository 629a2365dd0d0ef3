package payload

import (
	"errors"
	"io"
	"io/fs"
	"os"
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

// ErrTruncated reports a file that ends too early.
var ErrTruncated = errors.New("the file is truncated")

// ReadUpTo returns the given number of bytes from an offset, or fewer at the end of the file.
func ReadUpTo(r io.ReaderAt, length int, offset int64) ([]byte, error) {
	p := make([]byte, length)
	n, err := r.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return p[:n], err
}

// ReadFull fills p from the given offset.
func ReadFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n < len(p):
		return ErrTruncated
	}
	return nil
}

// Source is the plain content of a file.
type Source interface {
	// NewReader returns a reader for one goroutine.
	NewReader() io.ReaderAt
	// Sequential reports that reading backwards, or with several readers,
	// repeats work.
	Sequential() bool
}

// Plain is an uncompressed Source.
type Plain struct{ File io.ReaderAt }

// NewReader returns the file itself.
func (p Plain) NewReader() io.ReaderAt { return p.File }

// Sequential is false.
func (Plain) Sequential() bool { return false }
