// Package state is the container for checkpoints: the caller's metadata and
// any number of configurations of one shape, exactly as they are in memory.
// The bytes of a file do not depend on how the ranks shared the work.
//
// Version 1 of the format is little-endian:
//
//	prefix      see the type
//	metadata
//	checksums   two uint32 per configuration
//	uint32      CRC-32C of all the above
//	the configurations in turn, as float64 in the order of config.Block
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"latflow/internal/fileformat"
	"latflow/io/config"
	"latflow/io/internal/payload"
)

const (
	magic   = "latflow state\n\x00\x00"
	version = 1

	maxMetadata = 1 << 30
	maxCount    = 1 << 20
	maxBytes    = 1 << 56
)

// Contents is what a file holds besides the numbers of its fields.
type Contents struct {
	Metadata []byte       // opaque; at most 1 GiB
	Count    int          // configurations; at most 2²⁰, and possibly none
	Shape    config.Shape // of each
}

// Part is what this rank holds of configuration number Index.
type Part struct {
	Index int
	Block config.Block
}

type prefix struct {
	Magic                 [len(magic)]byte
	Version               uint32
	N, Special, Dimension uint32
	Size                  [fileformat.MaxDim]uint64
	Count, MetadataBytes  uint64
}

// header is all that comes before the configurations.
type header struct {
	Contents
	Sums []payload.Sum
}

var le = binary.LittleEndian

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func crc(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

func headerBytes(metadata, count int) int64 {
	return int64(binary.Size(prefix{}) + metadata + 8*count + 4)
}

// layout locates configuration i. That of i = Count starts at the end of the file.
func (c Contents) layout(i int) payload.Layout {
	l := payload.Layout{Shape: c.Shape, Encoding: payload.Encoding{Precision: 64, Little: true}}
	l.Offset = headerBytes(len(c.Metadata), c.Count) + int64(i)*l.Bytes()
	return l
}

// FileSize is the size of the file that holds c.
func (c Contents) FileSize() int64 { return c.layout(c.Count).Offset }

func (c Contents) validate() error {
	switch {
	case len(c.Metadata) > maxMetadata:
		return fmt.Errorf("%d bytes of metadata: the limit is %d", len(c.Metadata), maxMetadata)
	case c.Count < 0 || c.Count > maxCount:
		return fmt.Errorf("%d configurations: the limit is %d", c.Count, maxCount)
	case c.Count == 0 && c.Shape.N == 0 && len(c.Shape.Size) == 0:
		return nil
	}
	if err := c.Shape.Validate(); err != nil {
		return err
	}
	if int64(c.Count) > maxBytes/c.layout(0).Bytes() {
		return fmt.Errorf("%d configurations of %v are too large", c.Count, c.Shape)
	}
	return nil
}

func (h header) marshal() []byte {
	p := prefix{
		Magic: [len(magic)]byte([]byte(magic)), Version: version,
		N: uint32(h.Shape.N), Dimension: uint32(len(h.Shape.Size)),
		Count: uint64(h.Count), MetadataBytes: uint64(len(h.Metadata)),
	}
	if h.Shape.Special {
		p.Special = 1
	}
	for i, extent := range h.Shape.Size {
		p.Size[i] = uint64(extent)
	}
	// These types have fixed sizes, so Append cannot fail.
	b, _ := binary.Append(nil, le, p)
	b, _ = binary.Append(append(b, h.Metadata...), le, h.Sums)
	return le.AppendUint32(b, crc(b))
}

func readHeader(r io.ReaderAt, size int64) (h header, err error) {
	var p prefix
	start := make([]byte, binary.Size(p))
	if err := payload.ReadFull(r, start, 0); err != nil {
		return h, err
	}
	_, _ = binary.Decode(start, le, &p) // start has just that size
	switch {
	case string(p.Magic[:]) != magic:
		return h, errors.New("not a latflow checkpoint")
	case p.Version != version:
		return h, fmt.Errorf("checkpoint format version %d: this latflow reads version %d", p.Version, version)
	case p.MetadataBytes > maxMetadata || p.Count > maxCount || p.Dimension > fileformat.MaxDim:
		return h, errors.New("the header is corrupt")
	}
	length := headerBytes(int(p.MetadataBytes), int(p.Count))
	if length > size {
		return h, payload.ErrTruncated
	}
	b := make([]byte, length)
	if err := payload.ReadFull(r, b, 0); err != nil {
		return h, err
	}
	if crc(b[:length-4]) != le.Uint32(b[length-4:]) {
		return h, errors.New("checksum mismatch in the header: the file is corrupt")
	}
	b = b[len(start):]
	h.Metadata, h.Count, h.Sums = b[:p.MetadataBytes:p.MetadataBytes], int(p.Count), make([]payload.Sum, p.Count)
	_, _ = binary.Decode(b[p.MetadataBytes:], le, h.Sums) // length includes them
	h.Shape = config.Shape{N: int(p.N), Special: p.Special != 0}
	for _, extent := range p.Size[:p.Dimension] {
		h.Shape.Size = append(h.Shape.Size, int(extent))
	}
	if err := h.validate(); err != nil {
		return h, err
	}
	switch want := h.FileSize(); {
	case size < want:
		return h, fmt.Errorf("%w: it has %d of %d bytes", payload.ErrTruncated, size, want)
	case size > want:
		return h, fmt.Errorf("the file is corrupt: it has %d bytes, not %d", size, want)
	}
	return h, nil
}
