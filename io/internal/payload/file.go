package payload

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"math"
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
type Source struct {
	NewReader  func() io.ReaderAt // for one goroutine
	Sequential bool               // reading backwards, or with several readers, repeats work
}

// Plain is the Source of an uncompressed file.
func Plain(file io.ReaderAt) Source { return Source{NewReader: func() io.ReaderAt { return file }} }

// Streamed is the Source of a compressed file that can only be decoded from its start, so that a reader starts again
// to go back. Each reader calls newDecoder once, and explain words the decoder's errors.
func Streamed(file io.ReaderAt, newDecoder func() Decoder, explain func(error) error) Source {
	return Source{func() io.ReaderAt { return &stream{file: file, decoder: newDecoder(), explain: explain} }, true}
}

// A Decoder unpacks what it was last reset to.
type Decoder interface {
	io.Reader
	Reset(packed io.Reader) error
}

type stream struct {
	file    io.ReaderAt
	decoder Decoder
	explain func(error) error
	plain   *bufio.Reader // nil before the start, and after an error
	at      int64
}

func (s *stream) ReadAt(p []byte, offset int64) (n int, err error) {
	const packedBuffer, plainBuffer = 1 << 18, 1 << 17 // few system calls, from buffers that stay in the cache
	if s.plain == nil || offset < s.at {
		err := s.decoder.Reset(bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), packedBuffer))
		if s.plain = nil; err != nil {
			return 0, s.explain(err)
		}
		s.plain, s.at = bufio.NewReaderSize(s.decoder, plainBuffer), 0
	}
	skipped, err := s.plain.Discard(int(offset - s.at))
	s.at += int64(skipped)
	for n < len(p) && err == nil {
		var m int
		m, err = s.plain.Read(p[n:])
		n, s.at = n+m, s.at+int64(m)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.plain = nil
		return n, s.explain(err)
	}
	return n, err
}
