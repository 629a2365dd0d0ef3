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

// Plain is an uncompressed Source.
type Plain struct{ File io.ReaderAt }

// NewReader returns the file itself.
func (p Plain) NewReader() io.ReaderAt { return p.File }

// Sequential is false.
func (Plain) Sequential() bool { return false }
