package decomp

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRanksLanesAndTilesHoldEachSiteOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lattice := NewLattice(rapid.SliceOfN(rapid.IntRange(2, 9), 2, 4).Draw(t, "extents")...)
		ranks, lanes := rapid.IntRange(1, 6).Draw(t, "ranks"), rapid.SampledFrom([]int{4, 8}).Draw(t, "lanes")
		samples := rapid.IntRange(1, lanes).Draw(t, "samples")
		wishes := Wishes{Samples: samples, Reach: rapid.IntRange(0, 2).Draw(t, "reach"), Uneven: rapid.Bool().Draw(t, "uneven")}
		grid, ok := ChooseGrid(lattice, ranks, wishes.Reach)
		// Each prime factor of a divisor of the volume finds an extent.
		if ok != (lattice.Volume()%ranks == 0) || ok && Volume(grid) != ranks {
			t.Fatalf("the grid is %v, %v", grid, ok)
		}
		if !ok {
			return
		}
		seen := make([]int, lattice.Volume())
		for rank := range ranks {
			l := NewLayout(lattice, grid, rank, lanes, wishes)
			if l.SetDepth(2); l.Samples < samples || l.Samples*l.NumCells() > lanes {
				t.Fatalf("%d samples of %d cells", l.Samples, l.NumCells())
			}
			for lane := range l.NumCells() {
				for site := range (Box{Hi: l.Owned(lane).Size()}).Sites() {
					global, local := l.Corner(lane), Coord{}
					for mu := range global {
						global[mu] += site[mu]
						local[mu] = global[mu] - l.Origin[mu]
					}
					seen[Index(global, lattice.Size)]++
					if tile, cell, left := l.Locate(local); tile != l.Tile(site) || cell != lane || site[0]+left != l.Owned(lane).Size()[0] {
						t.Fatalf("%v is located in tile %d, cell %d", global, tile, cell)
					}
				}
			}
		}
		if slices.Min(seen) != 1 || slices.Max(seen) != 1 {
			t.Fatalf("the sites are held %v times", seen)
		}
	})
}

func TestSharesTileABox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box := Box{Lo: Coord{-1, 2, 0, 0}}
		for mu, extent := range rapid.SliceOfN(rapid.IntRange(0, 5), 4, 4).Draw(t, "size") {
			box.Hi[mu] = box.Lo[mu] + extent
		}
		n := rapid.IntRange(1, 9).Draw(t, "workers")
		shares, seen := box.Share(n), map[Coord]bool{}
		for _, share := range shares {
			for site := range share.Sites() {
				if seen[site] || !box.Contains(site) {
					t.Fatalf("%v is shared twice, or lies outside", site)
				}
				seen[site] = true
			}
		}
		if len(shares) != n || len(seen) != Volume(box.Size()) {
			t.Fatalf("%d shares hold %d sites", len(shares), len(seen))
		}
	})
}

func TestPoolRunsEveryWorkerAndPassesOnAPanic(t *testing.T) {
	pool := NewPool(3)
	defer pool.Close()
	counts := make([]int, 3)
	for range 5 {
		pool.Run(func(worker int) { counts[worker]++ })
	}
	if !slices.Equal(counts, []int{5, 5, 5}) {
		t.Errorf("the workers ran %v times", counts)
	}
	defer func() {
		if cause := recover(); cause != "fault" {
			t.Errorf("recovered %v", cause)
		}
	}()
	pool.Run(func(worker int) {
		if worker == 2 {
			panic("fault")
		}
	})
}
