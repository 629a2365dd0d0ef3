package rectangle_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/action/cuda"
	"latflow/action/loop"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/cudatest"
	"latflow/internal/testkit/property"
	"latflow/internal/testkit/rig"
	"latflow/measure/rectangle"
)

func TestMain(m *testing.M) { property.Main(m) }

// drawLoops draws a few loops that may be long, or many short ones. Some go around the lattice, and some come twice.
func drawLoops(t *rapid.T, dims int) (loops []rectangle.Loop) {
	side := rapid.IntRange(1, rapid.SampledFrom([]int{2, 3, 7, 12, 40}).Draw(t, "longest"))
	for range rapid.IntRange(1, 2).Draw(t, "planes") {
		axes := rapid.Permutation([]int{0, 1, 2, 3}[:dims]).Draw(t, "axes")
		widths := rapid.SliceOfN(side, 1, 4).Draw(t, "widths")
		for _, height := range rapid.SliceOfN(side, 1, 7).Draw(t, "heights") {
			for _, width := range widths {
				loops = append(loops, rectangle.Loop{Mu: axes[0], Nu: axes[1], Width: width, Height: height})
			}
		}
	}
	return loops
}

// measure returns the sums of the last sample, whose hot links are the same in any batch.
func measure(b action.Backend, loops []rectangle.Loop) (sums []float64, U action.Field) {
	space := action.Links(b)
	meter, U, n := rectangle.NewMeter(space, loops), space.NewConfiguration(), b.Samples()
	meter.Sums(U) // what this leaves in the work field must not matter
	space.Hot(U, fields.Draw{Key: 5, FirstChain: 9 - n})
	for row := range slices.Chunk(meter.Sums(U), n) {
		sums = append(sums, row[n-1])
	}
	return sums, U
}

func agree(got, want []float64, loops []rectangle.Loop, tolerance float64) error {
	for i, l := range loops {
		if !(math.Abs(got[i]-want[i]) <= tolerance) {
			return fmt.Errorf("%+v is %v, want %v", l, got[i], want[i])
		}
	}
	return nil
}

func checkPlain(b action.Backend, loops []rectangle.Loop) error {
	got, U := measure(b, loops)
	f, want := rig.Get(b, U, b.Samples()-1), make([]float64, len(loops))
	for i, l := range loops {
		for _, site := range f.Sites() {
			want[i] += real(f.Product(site, loop.Rectangle(l.Mu, l.Nu, l.Width, l.Height)).Trace())
		}
	}
	return agree(got, want, loops, 1e-10)
}

func TestLoopsAgreeWithThePlainImplementation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims := rapid.IntRange(2, 4).Draw(t, "dims")
		c := rig.Config(rapid.SampledFrom(rig.Groups()).Draw(t, "group"), rapid.SliceOfN(rapid.IntRange(2, 12/dims), dims, dims).Draw(t, "extents")...)
		c.Samples = rapid.IntRange(1, 3).Draw(t, "samples")
		if err := checkPlain(rig.Backend(t, c), drawLoops(t, dims)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestLoopsIgnoreTheSplitAndNeedOneLayerOfGhosts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims, grid := rapid.IntRange(2, 4).Draw(t, "dims"), decomp.Extents(nil)
		var extents []int
		for mu := range dims {
			grid[mu] = rapid.IntRange(1, min(3, 4/decomp.Volume(grid))).Draw(t, "ranks")
			extents = append(extents, max(2, grid[mu]*rapid.IntRange(1, 16/dims).Draw(t, "block")))
		}
		c, loops := rig.Config(rapid.SampledFrom(rig.Groups()[:4]).Draw(t, "group"), extents...), drawLoops(t, dims)
		want, _ := measure(rig.Backend(t, c), loops)
		c.Grid, c.Samples, c.Threads = grid, rapid.IntRange(1, 3).Draw(t, "samples"), rapid.IntRange(1, 2).Draw(t, "threads")
		c.Uneven = rapid.Bool().Draw(t, "uneven")
		if err := commtest.Local(decomp.Volume(grid), func(world comm.Comm) error {
			c := c
			c.Comm = world
			b := cpu.New(c)
			defer b.Close()
			got, _ := measure(b, loops)
			if ghosts := b.Layout().Ghost; slices.Max(ghosts[:]) > 1 {
				return fmt.Errorf("the halo has %v layers", ghosts)
			}
			return agree(got, want, loops, 0)
		}); err != nil {
			t.Fatal(err)
		}
	})
}

func upTo(side, dims int) (loops []rectangle.Loop) {
	for nu := range dims {
		for mu := range nu {
			for i := range side * side {
				loops = append(loops, rectangle.Loop{Mu: mu, Nu: nu, Width: 1 + i%side, Height: 1 + i/side})
			}
		}
	}
	return loops
}

// These lattices have sheets that are cut into strips, odd extents, and rows longer than a run of tiles.
func TestSmallLoopsOfLargeLattices(t *testing.T) {
	for _, extents := range [][]int{{20, 14, 3}, {35, 22}, {130, 6}} {
		c, loops := rig.Config(rig.SU(3), extents...), upTo(2, len(extents))
		for _, c.Samples = range []int{1, 8} {
			c.Uneven, c.Threads = true, 2
			if err := checkPlain(rig.Backend(t, c), loops); err != nil {
				t.Errorf("%v, %d samples: %v", extents, c.Samples, err)
			}
		}
	}
}

func TestWorkSpaceDoesNotGrowWithTheLoops(t *testing.T) {
	for side, most := range map[int]float64{6: 0.8, 16: 1.3, 24: 2.8} { // times the links
		space := rig.Links(t, rig.SU(3), 32, 32, 32, 32)
		space.NewConfiguration()
		links := space.Bytes()
		if rectangle.NewMeter(space, upTo(side, 4)); space.Bytes()-links > most*links {
			t.Errorf("loops up to %d take %.2f times the links", side, space.Bytes()/links-1)
		}
	}
}

func TestCUDAMatchesTheCPU(t *testing.T) {
	c, host := rig.Config(rig.SU(2), 6, 4), &cudatest.Host{}
	loops := append(upTo(3, 2), rectangle.Loop{Mu: 1, Nu: 0, Width: 4, Height: 11})
	want, _ := measure(rig.Backend(t, c), loops)
	var first []float64
	for _, grid := range []decomp.Coord{{1, 1, 1, 1}, {1, 2, 1, 1}} {
		var devices []cuda.Device
		for range decomp.Volume(grid) {
			devices = append(devices, cudatest.Device(t, host))
		}
		if err := commtest.Local(len(devices), func(world comm.Comm) error {
			b := cuda.New(cuda.Config{GPU: cuda.NewGPU(devices[world.Rank()]), Lattice: c.Lattice, Group: c.Group, Samples: 2, Comm: world, Grid: grid})
			defer b.Close()
			got, _ := measure(b, loops)
			if world.Size() > 1 {
				return agree(got, first, loops, 0)
			}
			first = got
			return agree(got, want, loops, 1e-10)
		}); err != nil {
			t.Fatalf("on the grid %v: %v", grid, err)
		}
	}
}
