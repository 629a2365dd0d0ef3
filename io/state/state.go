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
//	the configurations in turn, as float64 in the order of fields.Block
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/io/atomicfile"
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
	Block fields.Block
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

// Write replaces the file at path atomically, once the new one has been read
// back whole. Every rank passes the same contents, except that only rank 0's
// metadata counts, and the parts that it holds: none, one or several. Together
// they tile every configuration once. Collective.
func Write(c comm.Comm, path string, contents Contents, parts []Part, threads int) error {
	contents.Metadata = c.Broadcast(contents.Metadata, 0)
	if err := comm.Agree(c, contents.validate()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return atomicfile.Write(c, path, true, func(f *atomicfile.File) error {
		f.ReadBack = true
		sums, err := contents.transfer(c, parts, threads, func(t *payload.Transfer) (payload.Tally, error) {
			tally, err := t.Write(f)
			return tally, atomicfile.Cause(err)
		})
		if err != nil || c.Rank() != 0 {
			return err
		}
		h := header{Contents: contents}
		for i := range contents.Count {
			sum, ok := sums[i]
			if !ok {
				return fmt.Errorf("no rank holds configuration %d", i)
			}
			h.Sums = append(h.Sums, sum)
		}
		_, err = f.WriteAt(h.marshal(), 0)
		return err
	})
}

// File is an open checkpoint.
type File struct {
	Contents
	c    comm.Comm
	path string
	file *os.File
	sums []payload.Sum
}

// Open reads and verifies the contents, and the length of the file. If there
// is no file, the error wraps fs.ErrNotExist on every rank. Collective.
func Open(c comm.Comm, path string) (*File, error) {
	file, size, err := payload.OpenRegular(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if !comm.Any(c, !missing) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if comm.Any(c, missing) {
		// A caller that started afresh here would lose the checkpoint.
		err = errors.New("only some ranks can see the file: is the folder shared?")
	}
	var h header
	if err = comm.Agree(c, err); err == nil {
		h, err = comm.FromRoot(c, func() (header, error) { return readHeader(file, size) })
	}
	if err != nil {
		_ = file.Close() // which a nil file allows
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &File{h.Contents, c, path, file, h.Sums}, nil
}

// Read fills this rank's parts, which must have the file's shape, and verifies
// them. Over all ranks, the parts tile a configuration once or leave it out.
// Collective.
func (f *File) Read(parts []Part, threads int) error {
	sums, err := f.transfer(f.c, parts, threads, func(t *payload.Transfer) (payload.Tally, error) {
		tally, err := t.Read(payload.Plain(f.file))
		if err == nil && tally.NotFinite != 0 {
			err = fmt.Errorf("the file is corrupt: %w", payload.NotFinite(tally.NotFinite-1, t.Size))
		}
		return tally, err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	for i, stated := range f.sums {
		if sum, read := sums[i]; read && sum != stated {
			return fmt.Errorf("%s: checksum mismatch in configuration %d: the file is corrupt", f.path, i)
		}
	}
	return nil
}

// Close releases the file on this rank.
func (f *File) Close() error { return f.file.Close() }

// checksum adds up a 64-bit hash of each site's index and CRC-32C, by halves.
func checksum() payload.Checksum {
	return payload.Checksum{Of: func(l *payload.Layout, data []byte, site int64) (sum payload.Sum) {
		for n := l.SiteBytes(); len(data) > 0; data, site = data[n:], site+1 {
			// SplitMix64's mixing function.
			h := uint64(site+1)*0x9E3779B97F4A7C15 + uint64(crc(data[:n]))
			h = (h ^ h>>30) * 0xBF58476D1CE4E5B9
			h = (h ^ h>>27) * 0x94D049BB133111EB
			h ^= h >> 31
			sum[0], sum[1] = sum[0]+uint32(h), sum[1]+uint32(h>>32)
		}
		return sum
	}}
}

// transfer moves this rank's parts, and returns the checksums of those
// configurations that any rank has a part of. Collective.
func (c Contents) transfer(ranks comm.Comm, parts []Part, threads int, move func(*payload.Transfer) (payload.Tally, error)) (map[int]payload.Sum, error) {
	totals := make([]int64, 3*c.Count) // sites and two sums
	local := func() error {
		for _, p := range parts {
			if p.Index < 0 || p.Index >= c.Count {
				return fmt.Errorf("there is no configuration %d among %d", p.Index, c.Count)
			}
			sites, err := payload.BoxVolume(p.Block, c.Shape)
			if err != nil {
				return err
			}
			tally, err := move(&payload.Transfer{Layout: c.layout(p.Index), Checksum: checksum(), Block: p.Block, Threads: threads})
			if err != nil {
				return err
			}
			total := totals[3*p.Index:]
			total[0], total[1], total[2] = total[0]+sites, total[1]+int64(tally.Sum[0]), total[2]+int64(tally.Sum[1])
		}
		return nil
	}
	if err := comm.Agree(ranks, local()); err != nil {
		return nil, err
	}
	ranks.SumInt64(totals)
	sums := map[int]payload.Sum{}
	for i := range c.Count {
		switch total := totals[3*i:]; total[0] {
		case 0:
		case c.Shape.Volume():
			sums[i] = payload.Sum{uint32(total[1]), uint32(total[2])}
		default:
			return nil, fmt.Errorf("the ranks hold %d sites of configuration %d, but %v has %d", total[0], i, c.Shape, c.Shape.Volume())
		}
	}
	return sums, nil
}
