package payload

import (
	"bufio"
	"errors"
	"io"
	"math"
)

// A Stream reads at any offset of a compressed file that can only be decoded from its start. It starts again to go back.
type Stream struct {
	File io.ReaderAt
	// Decode starts a decoder, and Explain words its errors.
	Decode  func(packed io.Reader) (io.Reader, error)
	Explain func(error) error

	plain *bufio.Reader // nil before the start, and after an error
	at    int64
}

// ReadAt reads the plain content.
func (s *Stream) ReadAt(p []byte, offset int64) (n int, err error) {
	const packedBuffer, plainBuffer = 1 << 18, 1 << 17 // few system calls, from buffers that stay in the cache
	if s.plain == nil || offset < s.at {
		decoder, err := s.Decode(bufio.NewReaderSize(io.NewSectionReader(s.File, 0, math.MaxInt64), packedBuffer))
		if s.plain = nil; err != nil {
			return 0, s.Explain(err)
		}
		s.plain, s.at = bufio.NewReaderSize(decoder, plainBuffer), 0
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
		return n, s.Explain(err)
	}
	return n, err
}
