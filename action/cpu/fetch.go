package cpu

import (
	"cmp"
	"slices"

	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
)

// cachedBytes is the size of a field that stays in the cache by itself.
const cachedBytes = 4 << 20

// A fetch is the tiles that lie some bytes ahead of those at one of a phase's places: in the
// present run if the program has rings of planes, and else in the next.
type fetch struct{ place, ahead int }

// fetches gives some of a phase's products a tile to bring into the cache. They are spread evenly, so that memory works all the time.
func (pl *plan) fetches(index int) map[int]fetch {
	l := pl.layout
	if decomp.Volume(l.Cell)*l.Dims*pl.tileBytes(fields.Matrix) < cachedBytes {
		return nil
	}
	var list []fetch
	if pl.inSheets {
		list = pl.nextRun(index)
	} else {
		list = pl.nextPlane(index)
	}
	given, hosts := map[int]fetch{}, products(&pl.Phases[index])
	list = list[:min(len(list), len(hosts))]
	for i, f := range list {
		given[hosts[i*len(hosts)/len(list)]] = f
	}
	return given
}

// products lists the instructions that multiply matrices.
func products(phase *program.Phase) (list []int) {
	for i, in := range phase.Code {
		if in.Op == program.Staple || in.Op == program.Mul && in.Args[0].Kind == fields.Matrix {
			list = append(list, i)
		}
	}
	return list
}

// nextRun lists the places at which the next run of a phase is mostly the first to touch its tiles.
// The sheets that lie furthest ahead come first.
func (pl *plan) nextRun(index int) (list []fetch) {
	const sample = 6 // sites along each axis, which is a few periods of any colour
	places, size := pl.Phases[index].Places, pl.layout.Size
	visited := func(site decomp.Coord) bool {
		for mu := range site {
			_, site[mu] = decomp.Wrap(site[mu], size[mu])
		}
		return (pl.colours[index] == nil || pl.colours[index].Contains(site)) && (pl.sheets == nil || pl.sheets.Contains(site))
	}
	var sites []decomp.Coord
	for site := range (decomp.Box{Hi: decomp.Extents(slices.Repeat([]int{sample}, pl.layout.Dims))}).Sites() {
		if visited(site) {
			sites = append(sites, site)
		}
	}
	for i, p := range places {
		var earlier []program.Offset // from a site to those before it that could read the same tile
		for _, q := range places {
			if back := p.Offset.Sub(q.Offset); q.Index == p.Index && q.Component == p.Component && cmp.Or(back[3], back[2], back[1], back[0]) < 0 {
				earlier = append(earlier, back)
			}
		}
		first := 0
		for _, site := range sites {
			if !slices.ContainsFunc(earlier, func(back program.Offset) bool { return visited(back.Add(site)) }) {
				first++
			}
		}
		if 2*first >= len(sites) && p.Space == program.InField {
			list = append(list, fetch{place: i})
		}
	}
	slices.SortStableFunc(list, func(a, b fetch) int {
		x, y := places[a.place].Offset, places[b.place].Offset
		return cmp.Or(y[pl.t]-x[pl.t], y[pl.z]-x[pl.z])
	})
	// The others follow, for any products that are left: even the last cache is too far.
	for i, p := range places {
		if p.Space == program.InField && !slices.Contains(list, fetch{place: i}) {
			list = append(list, fetch{place: i})
		}
	}
	return list
}

// nextPlane lists, for the phase with the most products, the links of the plane that no phase has reached.
func (pl *plan) nextPlane(index int) (list []fetch) {
	phase, lead := &pl.Phases[index], 0
	for i := range pl.Phases {
		if len(products(&pl.Phases[i])) > len(products(phase)) {
			return nil
		}
		for _, p := range pl.Phases[i].Places {
			if p.Space == program.InField {
				lead = max(lead, pl.Phases[i].Hi[pl.t]+p.Offset[pl.t])
			}
		}
	}
	seen := map[program.Place]bool{}
	for i, p := range phase.Places {
		planes := lead + 1 - phase.Hi[pl.t] - p.Offset[pl.t]
		p.Offset = program.Offset{}
		if p.Space == program.InField && p.Kind == fields.Matrix && !seen[p] {
			list, seen[p] = append(list, fetch{i, planes * stride(pl.t, pl.layout.Padded()) * pl.tileBytes(p.Kind)}), true
		}
	}
	return list
}
