package nn

import (
	"slices"

	"latflow/internal/kernel/conv"
)

// Winograd's F(2, 3) makes two neighbouring outputs of three taps with four
// products instead of six: y = A [(G g) ⊙ (B d)], for weights g and inputs d.
func winograd() (a [2][4]float64, g [4][3]float64, b [4][4]float64) {
	return [2][4]float64{{1, 1, 1, 0}, {0, 1, -1, -1}},
		[4][3]float64{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
		[4][4]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}
}

// pairUp returns the first site of each pair, or nil if the sites do not pair with their next ones.
func pairUp(sites []int, next func(int) int) (firsts []int) {
	free := map[int]bool{}
	for _, site := range sites {
		free[site] = true
	}
	for _, site := range sites {
		if !free[site] {
			continue
		}
		if free[site] = false; !free[next(site)] {
			return nil
		}
		free[next(site)], firsts = false, append(firsts, site)
	}
	return firsts
}

// paired plans a 3×3 convolution by Winograd's method along one axis, if the
// wanted sites pair up along it. Row gives the input's row of a site.
func (g Geometry) paired(axis int, wanted []int, row map[int]int32) (s step, ok bool) {
	tapAt := func(along, across int) int {
		return slices.IndexFunc(g.Stencil, func(d []int) bool { return d[axis] == along && d[1-axis] == across })
	}
	next := func(site int) int { return g.Neighbour(site, tapAt(1, 0)) }
	firsts := pairUp(wanted, next)
	if firsts == nil {
		return s, false
	}
	// A tile is the four inputs around a pair, on its line or on one beside it.
	tile, output := map[int]int{}, map[int]int{}
	var tiles []int
	for _, site := range firsts {
		for across := -1; across <= 1; across++ {
			at := g.Neighbour(site, tapAt(0, across))
			if _, known := tile[at]; !known {
				tile[at], tiles = len(tiles), append(tiles, at)
			}
		}
	}
	for r, site := range wanted {
		output[site] = r
	}
	a, weights, b := winograd()
	spread, collect, sums := make(sparse, len(b)*len(tiles)), make(sparse, len(wanted)), len(b)*len(firsts)
	for p := range firsts { // both outputs add the second product
		s.biased = append(s.biased, conv.Pair{To: int32(len(firsts) + p)})
	}
	for m := range b {
		for t, site := range tiles {
			site = g.Neighbour(site, tapAt(-1, 0))
			for _, factor := range b[m] {
				spread.add(m*len(tiles)+t, int(row[site]), factor)
				site = next(site)
			}
		}
		for p, site := range firsts {
			collect.add(output[site], m*len(firsts)+p, a[0][m])
			collect.add(output[next(site)], m*len(firsts)+p, a[1][m])
		}
		for across := -1; across <= 1; across++ {
			var line slot
			for p, site := range firsts {
				line.pairs = append(line.pairs, conv.Pair{To: int32(m*len(firsts) + p), From: int32(m*len(tiles) + tile[g.Neighbour(site, tapAt(0, across))])})
			}
			for i, factor := range weights[m] {
				if factor != 0 {
					line.mix = append(line.mix, share{tapAt(i-1, across), factor})
				}
			}
			s.slots = append(s.slots, line)
		}
	}
	s.spread, _ = spread.transform()
	s.collect, _ = collect.transform()
	s.collectBack, _ = collect.transposed(sums).transform()
	s.spreadBack, ok = spread.transposed(len(row)).transform() // tiles of lines that pair out of step overlap too much
	return s, ok
}
