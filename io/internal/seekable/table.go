// Package seekable reads and writes Zstandard files in parts.
//
// The seekable format is a sequence of independent frames, then a skippable
// frame with the compressed and plain size of each. Any zstd decoder reads it
// as one file. A file without that table is read as a stream.
package seekable

import (
	"encoding/binary"
	"errors"
	"io"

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

var errLargeFrame = errors.New("zstd: a frame is too large")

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
