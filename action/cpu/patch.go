package cpu

import (
	"math"

	"latflow/action/program"
	"latflow/decomp"
	"latflow/internal/kernel"
)

// A cell is what one lane holds.
type cell struct {
	corner decomp.Coord // its first global site
	// spare is the layer along each axis that only longer cells own, or else lies outside any rim.
	spare decomp.Coord
}

func newCell(l *decomp.Layout, lane int) cell {
	c := cell{corner: l.Corner(lane), spare: l.Owned(lane).Size()}
	for mu, extent := range c.spare {
		if extent == l.Cell[mu] {
			c.spare[mu] = math.MaxInt
		}
	}
	return c
}

// lacks reports whether a layer of the tiles is only a ghost to the cell. It then takes no part in stores and sums.
func (c cell) lacks(mu, x int) bool { return x == c.spare[mu] }

func (c cell) owns(site decomp.Coord) bool {
	return !c.lacks(0, site[0]) && !c.lacks(1, site[1]) && !c.lacks(2, site[2]) && !c.lacks(3, site[3])
}

// A patchKey selects sites of a sheet: those of a box, less a hole, and of one colour.
type patchKey struct {
	box, hole decomp.Box
	sheetAxes int
	colour    *program.Colour
	labels    [kernel.MaxLanes]int // what the sheet's position adds to the colour's label, by lane
	absent    int                  // the lanes in which the sheet takes no part
}

// A patch is some sites of a sheet. Sheets that look alike share it.
type patch struct {
	sites []decomp.Coord
	// masks is a table into Backend.masks if some lanes of a site have another colour or no site, and else nil.
	masks  []int64
	tables map[tableKey]*table
}

type tableKey struct {
	offset    decomp.Coord
	tileBytes int
	frame     decomp.Box // of a temporary's plane
	wraps     [decomp.MaxDims]bool
}

// A table gives the neighbour, at one offset, of each site of a patch.
type table struct {
	offsets []int64 // bytes from the start of the neighbour's sheet, with room for a fetch to read on
	// turns is a table into Backend.turns, and turned[i] counts the sites before i that
	// have one. Both are nil if no neighbour lies in another lane.
	turns  []int64
	turned []int32
}

func (s *sweep) patchKey(box decomp.Box, colour *program.Colour, z, t int) patchKey {
	key := patchKey{box: box, sheetAxes: s.sheetAxes, colour: colour}
	for mu := s.sheetAxes; mu < decomp.MaxDims; mu++ {
		key.box.Lo[mu], key.box.Hi[mu] = 0, 1
	}
	site := s.corner(z, t)
	for lane, cell := range s.cells {
		global := program.Offset(cell.corner).Add(site)
		if !cell.owns(site) || s.sheets != nil && !s.sheets.Contains(global) {
			key.absent |= 1 << lane
			continue
		}
		for mu := s.sheetAxes; colour != nil && mu < s.layout.Dims; mu++ {
			key.labels[lane] += colour.At(mu, global[mu])
		}
	}
	return key
}

func (b *Backend) patch(key patchKey) *patch {
	if p := b.patches[key]; p != nil {
		return p
	}
	p, l := &patch{tables: map[tableKey]*table{}}, b.layout
	all, mixed := 1<<l.Lanes-1, false
	for site := range key.box.Sites() {
		lanes := all &^ key.absent
		for lane, cell := range b.cells {
			label := key.labels[lane]
			for mu := range key.sheetAxes {
				if cell.lacks(mu, site[mu]) {
					lanes &^= 1 << lane
				} else if key.colour != nil {
					label += key.colour.At(mu, cell.corner[mu]+site[mu])
				}
			}
			if key.colour != nil && !key.colour.Member[label] {
				lanes &^= 1 << lane
			}
		}
		if lanes != 0 && !key.hole.Contains(site) {
			p.sites, p.masks = append(p.sites, site), append(p.masks, int64(8*l.Lanes*lanes))
			mixed = mixed || lanes != all
		}
	}
	if !mixed {
		p.masks = nil
	}
	b.patches[key] = p
	return p
}

func (p *patch) table(s *sweep, box *boxPlan, place program.Place) *table {
	l := s.layout
	key := tableKey{tileBytes: s.tileBytes(place.Kind)}
	for mu := range s.sheetAxes {
		key.offset[mu] = place.Offset[mu]
		key.frame.Lo[mu], key.frame.Hi[mu], key.wraps[mu] = -l.Ghost[mu], l.Cell[mu]+l.Ghost[mu], !l.Open(mu)
		if place.Space == program.InTemp {
			key.frame.Lo[mu], key.frame.Hi[mu], key.wraps[mu] = box.plane.Lo[mu], box.plane.Hi[mu], s.closed(box.Box, mu)
		}
	}
	if t := p.tables[key]; t != nil {
		return t
	}
	t := &table{offsets: make([]int64, len(p.sites), len(p.sites)+kernel.MaxRun), turns: make([]int64, len(p.sites)), turned: make([]int32, len(p.sites)+1)}
	for i, site := range p.sites {
		tile, turn := 0, 0
		for mu := s.sheetAxes - 1; mu >= 0; mu-- {
			x := site[mu] + key.offset[mu]
			if key.wraps[mu] {
				var more int
				x, more = l.Fold(mu, x)
				turn += more
			}
			tile = tile*(key.frame.Hi[mu]-key.frame.Lo[mu]) + x - key.frame.Lo[mu]
		}
		t.offsets[i], t.turns[i], t.turned[i+1] = int64(tile*key.tileBytes), int64(8*l.Lanes*turn), t.turned[i]
		if turn != 0 {
			t.turned[i+1]++
		}
	}
	if t.turned[len(p.sites)] == 0 {
		t.turns, t.turned = nil, nil
	}
	p.tables[key] = t
	return t
}
