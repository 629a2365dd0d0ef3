// Package seekable reads and writes Zstandard files in parts.
//
// The seekable format is a sequence of independent frames, then a skippable
// frame with the compressed and plain size of each. Any zstd decoder reads it
// as one file. A file without that table is read as a stream.
package seekable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/klauspost/compress/zstd"

	"latflow/io/internal/payload"
)

const (
	frameMagic     = 0xFD2FB528
	skippableMagic = 0x184D2A50 // with any last hexadecimal digit
	tableMagic     = 0x184D2A5E
	footerMagic    = 0x8F92EAB1
	footerBytes    = 9
	maxFrames      = 1 << 27 // the format's limit

	// maxFrameBytes is the largest frame that is decoded whole. A file with
	// larger ones is streamed.
	maxFrameBytes = 8 << 20
	pageFrames    = 512
)

var le = binary.LittleEndian

// Recognize reports whether a file that starts with head is Zstandard.
func Recognize(head []byte) bool {
	return len(head) >= 4 && (le.Uint32(head) == frameMagic || le.Uint32(head)&^0xF == skippableMagic)
}

// Position is a boundary between frames.
type Position struct{ Packed, Plain int64 }

// Index locates frames. It holds only the start of each page of the seek
// table, since a large lattice split along x has millions of frames.
type Index struct {
	Pages      []Position // and the end of the last; none for a stream
	Frames     int
	Entries    int64 // offset of the table's first entry
	EntryBytes int
}

var errTable = errors.New("zstd: the seek table is corrupt")
var errLargeFrame = errors.New("zstd: a frame is too large")

// ReadIndex reads the seek table of a file of the given size. The zero Index
// means that the file must be streamed.
func ReadIndex(f io.ReaderAt, size int64) (Index, error) {
	var footer [footerBytes]byte
	if size < 8+footerBytes {
		return Index{}, nil
	}
	if err := payload.ReadFull(f, footer[:], size-footerBytes); err != nil || le.Uint32(footer[5:]) != footerMagic {
		return Index{}, err
	}
	x := Index{Frames: int(le.Uint32(footer[:])), EntryBytes: 8, Pages: []Position{{}}}
	if footer[4]&0x80 != 0 {
		x.EntryBytes += 4 // a checksum of the frame
	}
	x.Entries = size - footerBytes - int64(x.Frames)*int64(x.EntryBytes)
	var head [8]byte
	if x.Frames > maxFrames || x.Entries < 8 || payload.ReadFull(f, head[:], x.Entries-8) != nil ||
		le.Uint32(head[:]) != tableMagic || int64(le.Uint32(head[4:])) != size-x.Entries {
		return Index{}, errTable
	}
	var bounds []Position
	for page := 0; page*pageFrames < x.Frames; page++ {
		var err error
		if bounds, err = x.page(f, page, bounds); errors.Is(err, errLargeFrame) {
			return Index{}, nil
		} else if err != nil {
			return Index{}, err
		}
		x.Pages = append(x.Pages, bounds[len(bounds)-1])
	}
	if x.Pages[len(x.Pages)-1].Packed != x.Entries-8 {
		return Index{}, errTable
	}
	return x, nil
}

// page returns the bounds of the frames on one page, reusing their storage.
func (x Index) page(f io.ReaderAt, page int, bounds []Position) ([]Position, error) {
	entries := make([]byte, min(pageFrames, x.Frames-page*pageFrames)*x.EntryBytes)
	if err := payload.ReadFull(f, entries, x.Entries+int64(page)*int64(pageFrames*x.EntryBytes)); err != nil {
		return nil, err
	}
	at := x.Pages[page]
	bounds = append(bounds[:0], at)
	for ; len(entries) > 0; entries = entries[x.EntryBytes:] {
		packed, plain := int64(le.Uint32(entries)), int64(le.Uint32(entries[4:]))
		if max(packed, plain) > maxFrameBytes {
			return nil, errLargeFrame
		}
		at = Position{at.Packed + packed, at.Plain + plain}
		bounds = append(bounds, at)
	}
	return bounds, nil
}

// maxWindow is the most history that a stream may need: zstd's own default limit.
const maxWindow = 128 << 20

// Source is the plain content of the file that has this index.
func (x Index) Source(file io.ReaderAt) payload.Source {
	if len(x.Pages) == 0 {
		return payload.Streamed(file, func() payload.Decoder { return newDecoder() }, corrupt)
	}
	return payload.Source{NewReader: func() io.ReaderAt { return &frames{file: file, index: x, decoder: newDecoder()} }}
}

// newDecoder returns one of concurrency 1, which starts no goroutine and needs no Close. The options are constant and valid.
func newDecoder() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxWindow), zstd.WithDecodeAllCapLimit(true))
	return decoder
}

// frames decodes only the frames that it is asked for, and keeps the last.
type frames struct {
	file          io.ReaderAt
	index         Index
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
		page := find(r.index.Pages, offset)
		if page < 0 {
			return io.EOF
		}
		if r.bounds, err = r.index.page(r.file, page, r.bounds); err != nil {
			return err
		}
		if i = find(r.bounds, offset); i < 0 {
			return errTable
		}
	}
	from, to := r.bounds[i], r.bounds[i+1]
	packed, plain := int(to.Packed-from.Packed), int(to.Plain-from.Plain)
	r.packed = slices.Grow(r.packed[:0], packed)[:packed]
	if err := payload.ReadFull(r.file, r.packed, from.Packed); err != nil {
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
