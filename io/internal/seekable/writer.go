package seekable

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"

	"latflow/decomp/comm"
	"latflow/io/internal/payload"
)

// roundFrames is about how many frames the ranks place in one round.
const roundFrames = 1 << 14

// Writer compresses one rank's pieces of a file. A frame's place depends on
// the sizes of all before it, so frames wait in a scratch file until Finish.
type Writer struct {
	encoder *zstd.Encoder
	spool   *os.File
	packers sync.Pool

	mu      sync.Mutex
	frames  []frame
	spooled int64
}

type frame struct {
	Offset        int64 // in the plain file
	Spool         int64
	Packed, Plain uint32
	Rank          int32
}

// NewWriter returns a Writer that keeps its frames in spool, for about the
// given number of goroutines.
func NewWriter(spool *os.File, threads int) *Writer {
	// The options are valid.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderConcurrency(max(threads, 1)), zstd.WithWindowSize(blockBytes), zstd.WithLowerEncoderMem(true))
	return &Writer{encoder: encoder, spool: spool, packers: sync.Pool{New: func() any { return new(packer) }}}
}

// WriteAt compresses the bytes at an offset of the plain file. It is safe for
// concurrent use. Over all ranks, each byte must be written once.
func (w *Writer) WriteAt(p []byte, offset int64) (n int, err error) {
	packer := w.packers.Get().(*packer)
	defer w.packers.Put(packer)
	for piece := range slices.Chunk(p, payload.ChunkBytes) {
		packed := packer.pack(w.encoder, piece)
		w.mu.Lock()
		f := frame{Offset: offset + int64(n), Spool: w.spooled, Packed: uint32(len(packed)), Plain: uint32(len(piece))}
		w.frames = append(w.frames, f)
		w.spooled += int64(f.Packed)
		w.mu.Unlock()
		if _, err := w.spool.WriteAt(packed, f.Spool); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

func byOffset(a, b frame) int { return cmp.Compare(a.Offset, b.Offset) }

// Finish copies each rank's frames to their places in dst, and adds the seek
// table. Collective; an error may be on one rank alone.
func (w *Writer) Finish(c comm.Comm, dst io.WriterAt) error {
	slices.SortFunc(w.frames, byOffset)
	totals := []int64{int64(len(w.frames)), w.spooled, 0}
	for i, f := range w.frames {
		w.frames[i].Rank = int32(c.Rank())
		totals[2] += int64(f.Plain)
	}
	c.SumInt64(totals)
	count, packed, plain := totals[0], totals[1], totals[2]
	if count > maxFrames {
		return fmt.Errorf("zstd: %d frames are too many for a seek table: split the lattice less along its first axis", count)
	}

	// Place the frames a stretch of the plain file at a time, so that no rank
	// holds the whole table. After an error a rank still joins every round.
	var (
		err   error
		at    Position
		mine  []frame // with their offsets in the packed file
		table = le.AppendUint32(le.AppendUint32(nil, tableMagic), uint32(8*count+footerBytes))
		next  = packed // where table goes
	)
	flush := func() {
		if c.Rank() == 0 && err == nil {
			_, err = dst.WriteAt(table, next)
		}
		next, table = next+int64(len(table)), table[:0]
	}
	stretch, rest := plain/(count/roundFrames+1)+1, w.frames
	for start := int64(0); start < plain; start += stretch {
		n, _ := slices.BinarySearchFunc(rest, frame{Offset: start + stretch}, byOffset)
		all := slices.Concat(comm.Gather(c, rest[:n])...)
		slices.SortFunc(all, byOffset)
		for _, f := range all {
			if f.Offset != at.Plain && err == nil {
				err = fmt.Errorf("zstd: byte %d was not written exactly once", min(f.Offset, at.Plain))
			}
			if int(f.Rank) == c.Rank() {
				mine = append(mine, frame{Offset: at.Packed, Spool: f.Spool, Packed: f.Packed})
			}
			table = le.AppendUint32(le.AppendUint32(table, f.Packed), f.Plain)
			at = Position{at.Packed + int64(f.Packed), at.Plain + int64(f.Plain)}
		}
		rest = rest[n:]
		flush()
	}
	table = le.AppendUint32(append(le.AppendUint32(table, uint32(count)), 0), footerMagic)
	if flush(); err != nil {
		return err
	}
	return w.unspool(mine, dst)
}

// unspool copies frames from the spool to their offsets in dst.
func (w *Writer) unspool(frames []frame, dst io.WriterAt) error {
	var buf []byte
	for _, f := range frames {
		buf = slices.Grow(buf[:0], int(f.Packed))[:f.Packed]
		if _, err := w.spool.ReadAt(buf, f.Spool); err != nil {
			return err
		}
		if _, err := dst.WriteAt(buf, f.Offset); err != nil {
			return err
		}
	}
	return nil
}

// packer makes frames, with one goroutine's scratch.
//
// Random mantissas never repeat, and only the bytes of sign and exponent are
// uneven enough for a Huffman code to gain: 4.5% of a double. The library's
// encoder searches for repeats in vain and then drops any gain under 1/16. So
// it gets only the data that a sample shows to repeat, such as a cold start,
// and the rest becomes blocks of literals alone (RFC 8878, section 3.1.1).
type packer struct {
	huffman huff0.Scratch
	frame   []byte
}

const (
	tinyBytes   = 256 // too few to pay for a code
	sampleBytes = 2 << 10
	blockBytes  = 128 << 10 // the format's limit

	// A frame of one segment, with its size in four bytes and a checksum.
	frameDescriptor = 2<<6 | 1<<5 | 1<<2
	compressedBlock = 2 << 1
	// Huffman-coded literals in four streams, with sizes of 18 bits.
	huffmanLiterals = 2 | 3<<2
)

// pack returns the frame of plain, which is valid until the next call.
func (p *packer) pack(encoder *zstd.Encoder, plain []byte) []byte {
	p.frame = slices.Grow(p.frame[:0], encoder.MaxEncodedSize(len(plain)))
	sample := plain[:min(len(plain), sampleBytes)]
	if len(plain) > tinyBytes && len(encoder.EncodeAll(sample, p.frame)) < len(sample)*7/8 {
		return encoder.EncodeAll(plain, p.frame)
	}
	b := le.AppendUint32(append(le.AppendUint32(p.frame, frameMagic), frameDescriptor), uint32(len(plain)))
	left := len(plain)
	for block := range slices.Chunk(plain, blockBytes) {
		left -= len(block)
		b = p.appendBlock(b, block, left == 0)
	}
	return le.AppendUint32(b, uint32(xxhash.Sum64(plain)))
}

func (p *packer) appendBlock(b, block []byte, last bool) []byte {
	field := func(v uint64, bytes int) { b = le.AppendUint64(b, v)[:len(b)+bytes] }
	var flags uint64
	if last {
		flags = 1
	}
	coded, err := block, error(nil)
	if len(block) > tinyBytes {
		p.huffman.Reuse = huff0.ReusePolicyNone
		coded, _, err = huff0.Compress4X(block, &p.huffman)
	}
	size := 5 + len(coded) + 1
	if err != nil || size >= len(block) { // nothing to gain
		field(flags|uint64(len(block))<<3, 3)
		return append(b, block...)
	}
	field(flags|compressedBlock|uint64(size)<<3, 3)
	field(huffmanLiterals|uint64(len(block))<<4|uint64(len(coded))<<22, 5)
	return append(append(b, coded...), 0) // and no sequences
}
