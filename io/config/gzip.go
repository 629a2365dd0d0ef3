package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"latflow/io/internal/payload"
)

// isGzip looks for the magic number, and the one method that gzip has.
func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte{0x1f, 0x8b, 8}) }

// gzipped is the plain content of a gzip file. Its checksum comes last, where every parser looks for the end of the file.
type gzipped struct{ file io.ReaderAt }

func (gzipped) Sequential() bool { return true }

func (g gzipped) NewReader() io.ReaderAt {
	return &payload.Stream{
		File:   g.file,
		Decode: func(packed io.Reader) (io.Reader, error) { return gzip.NewReader(packed) },
		Explain: func(err error) error {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return fmt.Errorf("gzip: %w", payload.ErrTruncated)
			}
			return fmt.Errorf("the file is corrupt: %w", err)
		},
	}
}
