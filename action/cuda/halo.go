package cuda

import (
	"slices"

	"latflow/action"
	"latflow/decomp"
	"latflow/halo"
	"latflow/internal/memory"
)

// An exchanger fills ghosts through the host, so MPI need not know of the GPU. Only the sites
// near the block's faces cross the bus. They pass through a mirror of the field, in which
// package halo sees one lane, and all samples and components of a site as one tile.
type exchanger struct {
	halo           *halo.Exchanger
	faces          map[int]*faces // by depth
	mirror, packed []float64
}

// faces lists the sites that the neighbours need, and those that they supply.
type faces struct{ skin, ghosts siteList }

type siteList struct {
	sites []int32
	table Pointer // the same, on the device
}

func (b *Backend) findFaces(depth int) *faces {
	l, f := b.layout, &faces{}
	own := decomp.Box{Hi: l.Block}
	inner, outer := own, own
	for mu, ranks := range l.Grid {
		if ranks > 1 {
			inner.Lo[mu], inner.Hi[mu] = depth, l.Block[mu]-depth
			outer.Lo[mu], outer.Hi[mu] = -depth, l.Block[mu]+depth
		}
	}
	for site := range outer.Sites() {
		if !own.Contains(site) {
			f.ghosts.sites = append(f.ghosts.sites, int32(l.Tile(site)))
		} else if !inner.Contains(site) {
			f.skin.sites = append(f.skin.sites, int32(l.Tile(site)))
		}
	}
	f.skin.table, f.ghosts.table = b.upload(bytesOf(f.skin.sites)), b.upload(bytesOf(f.ghosts.sites))
	return f
}

// exchange brings some sides of a field's ghosts up to date. Collective.
func (b *Backend) exchange(handle action.Field, sides []halo.Side, depth int) {
	f := b.use(handle)
	if !slices.ContainsFunc(sides, func(side halo.Side) bool { return !f.ghosts.Has(side) }) {
		return
	}
	if b.exchanger == nil {
		b.exchanger = &exchanger{halo: halo.New(b.layout, b.Comm, nil), faces: map[int]*faces{}}
	}
	e, tile := b.exchanger, f.reals*b.Samples()
	if e.faces[depth] == nil {
		e.faces[depth] = b.findFaces(depth)
	}
	skin, ghosts := e.faces[depth].skin, e.faces[depth].ghosts
	mirror := memory.Grow(&e.mirror, tile*decomp.Volume(b.layout.Padded()))
	packed := memory.Grow(&e.packed, tile*max(len(skin.sites), len(ghosts.sites)))
	staged := b.reserve(&b.packed, 8*len(packed))
	const pack, unpack = 0, 1
	move := func(list siteList, stage uint32) {
		a := b.bind(f)
		a.field[1], a.table, a.sites, a.stage = staged, list.table, uint32(len(list.sites)), stage
		must(b.GPU.Launch(b.packKernel, decomp.CeilDiv(tile*len(list.sites), BlockThreads), bytesOf(b.arguments[:])))
	}

	move(skin, pack)
	must(b.GPU.Download(bytesOf(packed[:tile*len(skin.sites)]), staged))
	for i, site := range skin.sites {
		copy(mirror[int(site)*tile:][:tile], packed[i*tile:])
	}
	f.ghosts.Changed(nil) // all ghosts come back from the mirror, which other fields have used
	for _, side := range sides {
		e.halo.Need(&f.ghosts, mirror, tile, side)
	}
	e.halo.Start()
	e.halo.Finish()
	for i, site := range ghosts.sites {
		copy(packed[i*tile:][:tile], mirror[int(site)*tile:])
	}
	must(b.GPU.Upload(staged, bytesOf(packed[:tile*len(ghosts.sites)])))
	move(ghosts, unpack)
}

func (e *exchanger) free() {
	e.halo.Free()
	memory.Unmap(e.mirror)
	memory.Unmap(e.packed)
}
