// Package milc knows the MILC code's binary format: a 96-byte header in either
// byte order, then single-precision SU(3) links in the common order.
package milc

import (
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"

	"latflow/io/internal/payload"
)

const (
	magicSingle = 20103
	magicDouble = 20104 // GLU's extension
	orderOffset = 84
	listOffset  = 88 // of the site list if there is one, else of the checksums
)

func encoding(head []byte) (e payload.Encoding, ok bool) {
	if len(head) < 4 {
		return e, false
	}
	for _, e.Little = range []bool{false, true} {
		switch e.Order().Uint32(head) {
		case magicSingle:
			e.Precision = 32
			return e, true
		case magicDouble:
			e.Precision = 64
			return e, true
		}
	}
	return e, false
}

// Recognize reports whether a file that starts with head is in this format.
func Recognize(head []byte) bool {
	_, ok := encoding(head)
	return ok
}

// Parse reads the header of a recognised file, and checks that the file is as
// long as it says.
func Parse(r io.ReaderAt) (l payload.Layout, err error) {
	var head [listOffset]byte
	if err := payload.ReadFull(r, head[:], 0); err != nil {
		return l, err
	}
	l.Encoding, _ = encoding(head[:])
	l.N, l.Special, l.HasChecksum = 3, true, true
	order := l.Order()
	for i := range 4 {
		l.Size = append(l.Size, int(int32(order.Uint32(head[4+4*i:]))))
	}
	if err := l.Validate(); err != nil {
		return l, err
	}
	l.Offset = listOffset + 8
	if order.Uint32(head[orderOffset:]) != 0 {
		l.SiteList = listOffset
		l.Offset += 4 * l.Volume()
	}
	var sums [8]byte
	if err := payload.ReadFull(r, sums[:], l.Offset-8); err != nil {
		return l, fmt.Errorf("%v: %w", l.Shape, err)
	}
	l.Sum = payload.Sum{order.Uint32(sums[:]), order.Uint32(sums[4:])}
	_, err = l.Probe(r)
	return l, err
}

// SidecarPlaquette returns the plaquette in the text of a ".info" file. It is
// unknown if the text gives none, or names the checksums of another file.
func SidecarPlaquette(text string, sum payload.Sum) payload.Stated {
	keys := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		keys[strings.Trim(key, "\ufeff \t")] = strings.Trim(value, "\" \t\r\n")
	}
	if sums, ok := keys["gauge.checksums"]; ok {
		var named payload.Sum
		if _, err := fmt.Sscanf(sums, "%x %x", &named[0], &named[1]); err != nil || named != sum {
			return payload.Stated{}
		}
	}
	const tolerance = 3 * 1e-5 // for a trace that was measured in single precision
	// The means over spatial and temporal planes, each 3 for unit links.
	s, errS := payload.ParseStated(keys["gauge.ssplaq"], tolerance)
	t, errT := payload.ParseStated(keys["gauge.stplaq"], tolerance)
	if errS != nil || errT != nil {
		return payload.Stated{}
	}
	return payload.Stated{Known: true, Value: (s.Value + t.Value) / 6, Tolerance: (s.Tolerance + t.Tolerance) / 6}
}

// Wrap returns the bytes before and after single-precision links.
func Wrap(l payload.Layout, _ payload.Info) (head, tail []byte) {
	head = make([]byte, listOffset+8)
	order := l.Order()
	order.PutUint32(head, magicSingle)
	for i, extent := range l.Size {
		order.PutUint32(head[4+4*i:], uint32(extent))
	}
	copy(head[20:], payload.Date)
	order.PutUint32(head[listOffset:], l.Sum[0])
	order.PutUint32(head[listOffset+4:], l.Sum[1])
	return head, nil
}

// Checksum is the exclusive or, over the file's numbers i, of their bits
// rotated left by i mod 29, and by i mod 31. A double's bits are, as in GLU,
// the sum of its halves.
func Checksum() payload.Checksum {
	return payload.Checksum{Xor: true, Of: func(l *payload.Layout, data []byte, site int64) (sum payload.Sum) {
		first := site * int64(l.SiteReals())
		r29, r31 := int(first%29), int(first%31)
		add := func(word uint32) {
			sum[0] ^= bits.RotateLeft32(word, r29)
			sum[1] ^= bits.RotateLeft32(word, r31)
			if r29++; r29 == 29 {
				r29 = 0
			}
			if r31++; r31 == 31 {
				r31 = 0
			}
		}
		if l.Precision == 64 {
			for order := l.Order(); len(data) > 0; data = data[8:] {
				double := order.Uint64(data)
				add(uint32(double + double>>32))
			}
			return sum
		}
		// Words 29·31 apart turn alike, so fold them together first.
		var folded [4 * 29 * 31]byte
		words := folded[:min(len(data), len(folded))]
		for len(data) > 0 {
			data = data[subtle.XORBytes(folded[:], folded[:], data):]
		}
		for ; len(words) > 0; words = words[4:] {
			if l.Little {
				add(binary.LittleEndian.Uint32(words))
			} else {
				add(binary.BigEndian.Uint32(words))
			}
		}
		return sum
	}}
}

// listChunk is how many entries of the site list are read at a time.
const listChunk = 1 << 14

// Read fills a block, whether the sites are in the common order or in that of
// a site list.
func Read(t *payload.Transfer, src payload.Source) (payload.Tally, error) {
	if t.SiteList == 0 {
		return t.Read(src)
	}
	return t.Run(1, 1, func(w *payload.Worker) func(int) error {
		return func(int) error { return readListed(t, w, src) }
	})
}

// readListed goes through the whole list, and reads the records that it
// assigns to this block.
func readListed(t *payload.Transfer, w *payload.Worker, src payload.Source) error {
	origin, size := t.Block.Box()
	var (
		list, links = src.NewReader(), src.NewReader()
		entries     = make([]byte, 4*listChunk)
		record      = make([]byte, t.SiteBytes())
		site        = make([]float64, t.SiteReals())
		missing     = size[0] * size[1] * size[2] * size[3]
		seen        = make([]bool, missing)
	)
	for r := range t.Volume() {
		if r%listChunk == 0 {
			if err := payload.ReadFull(list, entries[:4*min(listChunk, t.Volume()-r)], t.SiteList+4*r); err != nil {
				return err
			}
		}
		index := int64(t.Order().Uint32(entries[4*(r%listChunk):]))
		if index >= t.Volume() {
			return fmt.Errorf("the site list is corrupt: there is no site %d", index)
		}
		at := payload.Coordinates(index, t.Size)
		local, inside := 0, true
		for i := 3; i >= 0; i-- {
			inside = inside && at[i] >= origin[i] && at[i] < origin[i]+size[i]
			local = local*size[i] + at[i] - origin[i]
		}
		if !inside || seen[local] {
			continue
		}
		seen[local] = true
		missing--
		if err := payload.ReadFull(links, record, t.Offset+r*int64(len(record))); err != nil {
			return err
		}
		w.Sum(record, r)
		w.Decode(site, record)
		w.Deliver(at, site)
	}
	if missing > 0 {
		return errors.New("the site list is corrupt: it leaves out a site")
	}
	return nil
}
