package seekable

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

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
