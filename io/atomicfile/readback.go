package atomicfile

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// A piece is the bytes of one write.
type piece struct {
	offset, length int64
	sum            uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (f *File) remember(p []byte, offset int64) {
	written := piece{offset, int64(len(p)), crc32.Checksum(p, castagnoli)}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pieces = append(f.pieces, written)
}

// readBack fails unless the file holds what this rank wrote. All ranks have synced by then, so nothing
// can change it later. If other nodes wrote too, this one's cache says nothing of what the server has.
func (f *File) readBack(severalNodes bool) error {
	const bufferBytes = 1 << 18 // stays in the processor's cache
	file, err := os.Open(f.temporary())
	if err != nil {
		return err
	}
	defer file.Close()
	if severalNodes {
		if err := dropCache(file); err != nil {
			return err
		}
	}
	slices.SortFunc(f.pieces, func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	buffer, sum := make([]byte, bufferBytes), crc32.New(castagnoli)
	for _, p := range f.pieces {
		sum.Reset()
		n, err := io.CopyBuffer(sum, io.NewSectionReader(file, p.offset, p.length), buffer)
		if err != nil {
			return err
		}
		if n != p.length || sum.Sum32() != p.sum {
			return fmt.Errorf("the file system has not kept the %d bytes that rank %d wrote at byte %d", p.length, f.rank, p.offset)
		}
	}
	return nil
}
