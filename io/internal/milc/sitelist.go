package milc

import (
	"errors"
	"fmt"

	"latflow/io/internal/payload"
)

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
