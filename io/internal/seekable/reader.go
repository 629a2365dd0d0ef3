package seekable

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/klauspost/compress/zstd"

	"latflow/io/internal/payload"
)

// maxWindow is the most history that a stream may need: zstd's own default limit.
const maxWindow = 128 << 20

// Source is the plain content of a compressed file.
type Source struct {
	File  io.ReaderAt
	Index Index
}

// Sequential reports that the file has no usable seek table.
func (s Source) Sequential() bool { return len(s.Index.Pages) == 0 }

// NewReader returns a reader for one goroutine.
func (s Source) NewReader() io.ReaderAt {
	// With a concurrency of 1 the decoder starts no goroutine and needs no Close.
	// The options are constant and valid.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxWindow), zstd.WithDecodeAllCapLimit(true))
	if s.Sequential() {
		restart := func(packed io.Reader) (io.Reader, error) { return decoder, decoder.Reset(packed) }
		return &payload.Stream{File: s.File, Decode: restart, Explain: corrupt}
	}
	return &frames{Source: s, decoder: decoder}
}

// frames decodes only the frames that it is asked for, and keeps the last.
type frames struct {
	Source
	decoder       *zstd.Decoder
	bounds        []Position // of the current page's frames
	packed, plain []byte
	start         int64 // offset of plain
}

func (r *frames) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at < r.start || at >= r.start+int64(len(r.plain)) {
			if err := r.load(at); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], r.plain[at-r.start:])
	}
	return n, nil
}

// find returns the interval of bounds that holds a plain offset, or -1.
func find(bounds []Position, offset int64) int {
	i := sort.Search(len(bounds), func(i int) bool { return bounds[i].Plain > offset })
	if i == len(bounds) {
		return -1
	}
	return i - 1
}

func (r *frames) load(offset int64) (err error) {
	r.plain = r.plain[:0]
	i := find(r.bounds, offset)
	if i < 0 {
		page := find(r.Index.Pages, offset)
		if page < 0 {
			return io.EOF
		}
		if r.bounds, err = r.Index.page(r.File, page, r.bounds); err != nil {
			return err
		}
		if i = find(r.bounds, offset); i < 0 {
			return errTable
		}
	}
	from, to := r.bounds[i], r.bounds[i+1]
	packed, plain := int(to.Packed-from.Packed), int(to.Plain-from.Plain)
	r.packed = slices.Grow(r.packed[:0], packed)[:packed]
	if err := payload.ReadFull(r.File, r.packed, from.Packed); err != nil {
		return err
	}
	// The decoder's fast path needs some room beyond the end.
	out, err := r.decoder.DecodeAll(r.packed, slices.Grow(r.plain, plain+64))
	if err != nil {
		return corrupt(err)
	}
	if len(out) != plain {
		return errTable
	}
	r.plain, r.start = out, from.Plain
	return nil
}

func corrupt(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("zstd: %w", payload.ErrTruncated)
	case errors.Is(err, zstd.ErrCRCMismatch):
		return errors.New("zstd: checksum mismatch: the file is corrupt")
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return fmt.Errorf("zstd: the file is corrupt or needs a window over %d MiB: unpack it with zstd -d --long=31", maxWindow>>20)
	}
	return fmt.Errorf("zstd: the file is corrupt: %w", err)
}
