package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
	"latflow/io/internal/payload"
)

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
		if file != nil {
			_ = file.Close()
		}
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
