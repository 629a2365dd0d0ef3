package coupling

import (
	"cmp"
	"slices"

	"latflow/internal/kernel/nn"
)

// Stored models depend on all of these.
const (
	predecessors = 24 // that a site's network sees; they screen the others
	farthest     = 6  // spacings along an axis, within which those are sought
	apart        = 4  // spacings, at least, between sites that are drawn at once, and so taken as independent
	levelRange   = 4  // of a spline, in deviations of the Gaussian base
)

// A colour is the sites that are congruent to the first, modulo a period along each axis.
type colour struct {
	first, period []int
	before        [][]int // offsets to the nearest sites of earlier colours
}

func (c colour) sites(l lattice) (all []int) {
	copies := slices.Clone(l)
	for mu := range l {
		copies[mu] /= c.period[mu]
	}
	origin := l.moved(0, c.first)
	for _, at := range copies.points() {
		for mu := range at {
			at[mu] *= c.period[mu]
		}
		all = append(all, l.moved(origin, at))
	}
	return all
}

// colours orders the sites of a cell. Each site of its coarsest grid is a colour. Every further level halves
// the spacing, and takes first the new sites that lie farthest from the old ones.
func colours(cell lattice) (all []colour) {
	coarsest := 1
	for !slices.ContainsFunc(cell, func(extent int) bool { return extent%(2*coarsest) != 0 }) {
		coarsest *= 2
	}
	drawn := make([]bool, cell.volume())
	for spacing := coarsest; spacing > 0; spacing /= 2 {
		period := slices.Clone(cell)
		for mu, extent := range cell {
			for p := apart * spacing; spacing < coarsest && p < period[mu]; p += 2 * spacing {
				if extent%p == 0 {
					period[mu] = p
				}
			}
		}
		near := nearest(cell, spacing)
		for _, first := range centresFirst(period, spacing) {
			c, site := colour{first: first, period: period}, cell.moved(0, first)
			if drawn[site] {
				continue
			}
			for i := 0; i < len(near) && len(c.before) < predecessors; i++ {
				if drawn[cell.moved(site, near[i])] {
					c.before = append(c.before, near[i])
				}
			}
			for _, site := range c.sites(cell) {
				drawn[site] = true
			}
			all = append(all, c)
		}
	}
	return all
}

// grid lists the points of a box that have some spacing, by a rank of theirs. Origin is subtracted first.
func grid(box lattice, spacing int, origin func(extent int) int, rank func(x int) int) [][]int {
	total := func(at []int) (sum int) {
		for _, x := range at {
			sum += rank(x / spacing)
		}
		return sum
	}
	points := box.points()
	for _, at := range points {
		for mu := range at {
			at[mu] = (at[mu] - origin(box[mu])) * spacing
		}
	}
	slices.SortStableFunc(points, func(a, b []int) int { return cmp.Compare(total(a), total(b)) })
	return points
}

// centresFirst lists a level's points within a period, by their number of even coordinates.
func centresFirst(period lattice, spacing int) [][]int {
	box := slices.Clone(period)
	for mu := range box {
		box[mu] /= spacing
	}
	return grid(box, spacing, func(int) int { return 0 }, func(x int) int { return 1 - x%2 })
}

// nearest lists a level's offsets by their length. No two lead to the same site of the cell.
func nearest(cell lattice, spacing int) [][]int {
	box := slices.Clone(cell)
	for mu := range box {
		box[mu] = min(box[mu]/spacing, 2*farthest+1)
	}
	return grid(box, spacing, func(extent int) int { return extent / 2 }, func(x int) int { return x * x })
}

// levelLayers is an autoregressive flow: each colour has one layer, which gives its sites their distribution given those before.
func (f *scalarFlow) levelLayers(m *Model, l lattice, b *builder) (layers []scalarLayer) {
	blocks := m.blocks()
	site, reflection := newSiteMap(b.vector, m.Architecture.Knots, levelRange), newMirror(blocks[0].values)
	site.reflect(reflection, 0)
	for i, c := range colours(m.Architecture.Cell) {
		active, frozen := c.sites(l), []int{}
		if len(c.before) == 0 {
			layers = append(layers, newSiteLayer(&f.scalarField, b.tabulated(blocks[i], reflection), site, active, nil))
			continue
		}
		for _, site := range active {
			for _, offset := range c.before {
				frozen = append(frozen, l.moved(site, offset))
			}
		}
		slices.Sort(frozen)
		frozen = slices.Compact(frozen)
		network := b.network(blocks[i], reflection, l.plan(blocks[i].Shape, c.before, frozen, active, true), len(frozen), oddWiring)
		layers = append(layers, newSiteLayer(&f.scalarField, network, site, active, frozen))
	}
	return layers
}

// oddWiring runs a network on φ and on -φ.
var oddWiring = []nn.Wire{{Factor: 1}, {Copy: 1, Factor: -1}}
