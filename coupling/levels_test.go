package coupling

import (
	"testing"

	"pgregory.net/rapid"
)

// The flow is invertible only if each site is drawn once, after all that its network sees.
func TestColoursOrderAnyCell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims := rapid.IntRange(2, 3).Draw(t, "dims")
		cell := lattice(rapid.SliceOfN(rapid.IntRange(2, 56-16*dims), dims, dims).Draw(t, "cell"))
		l := append(lattice{2 * cell[0]}, cell[1:]...)
		turn := make([]int, l.volume())
		for i, c := range colours(cell) {
			if i > 0 && len(c.before) == 0 {
				t.Fatalf("the colour of %v sees no site", c.first)
			}
			for _, site := range c.sites(l) {
				for _, offset := range c.before {
					if seen := turn[l.moved(site, offset)]; seen == 0 || seen > i {
						t.Fatalf("site %d sees one at %v that is not drawn yet", site, offset)
					}
				}
				if turn[site] != 0 {
					t.Fatalf("site %d is drawn twice", site)
				}
				turn[site] = i + 1
			}
		}
		for site := range turn {
			if turn[site] == 0 {
				t.Fatalf("site %d is never drawn", site)
			}
		}
	})
}
