package cpu_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/kernel"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/rig"
)

// A split is a way to spread lattices over lanes, threads and ranks.
type split struct {
	samples, threads int
	grid             []int
}

// A record holds the bits of a chain's sums, and a checksum of each of its fields, by name.
type record map[string]uint64

// A probe is one rank's means to add to the record.
type probe struct {
	*cpu.Backend
	draw   fields.Draw
	sample int
	add    func(name string, bits uint64)
}

func (p probe) sums(name string, values []float64) {
	for i := p.sample; i < len(values) && p.Comm.Rank() == 0; i += p.Samples() {
		if math.IsNaN(values[i]) {
			panic(name + " is NaN")
		}
		p.add(fmt.Sprint(name, i/p.Samples()), math.Float64bits(values[i]))
	}
}

func (p probe) field(name string, f action.Field, reals int) {
	var sum uint64
	rig.Sites(p, f, p.sample, reals, func(site loop.Offset, values []float64) {
		hash := uint64(decomp.Index(site, p.Lattice().Size))
		for _, x := range values {
			hash = (hash ^ hash>>29 ^ math.Float64bits(x)) * 0x9e3779b97f4a7c15
		}
		sum += hash
	})
	p.add(name, sum)
}

// run records chain 9, which is the last sample of the batch.
func (s split) run(t rapid.TB, config cpu.Config, work func(probe)) record {
	r, lock := record{}, new(sync.Mutex)
	config.Samples, config.Threads, config.Grid = s.samples, s.threads, decomp.Extents(s.grid)
	err := commtest.Local(decomp.Volume(config.Grid), func(c comm.Comm) error {
		config := config
		config.Comm = c
		b := cpu.New(config)
		defer b.Close()
		last := b.Samples() - 1
		work(probe{b, fields.Draw{Key: 7, Step: 3, FirstChain: 9 - last}, last, func(name string, bits uint64) {
			lock.Lock()
			defer lock.Unlock()
			r[name] += bits
		}})
		return nil
	})
	if err != nil {
		t.Fatalf("%+v: %v", s, err)
	}
	return r
}

func sameOnSplits(t rapid.TB, config cpu.Config, work func(probe), splits ...split) {
	want := split{8, 1, nil}.run(t, config, work)
	for _, s := range splits {
		got := s.run(t, config, work)
		if maps.DeleteFunc(got, func(name string, bits uint64) bool { return want[name] == bits }); len(got) > 0 {
			t.Fatalf("%v on %v, %+v: these differ: %v", config.Group, config.Lattice, s, got)
		}
	}
}

func drawSplit(t *rapid.T, group fields.Group, dims, least int) (cpu.Config, split) {
	s := split{samples: rapid.IntRange(1, 5).Draw(t, "samples"), threads: rapid.IntRange(1, 3).Draw(t, "threads")}
	var extents []int
	ranks := 1
	for range dims {
		n := rapid.IntRange(1, min(3, 6/ranks)).Draw(t, "ranks")
		block := rapid.IntRange((least+n-1)/n, max([]int{2: 14, 3: 7, 4: 5}[dims]/n, 2)).Draw(t, "block")
		s.grid, extents, ranks = append(s.grid, n), append(extents, n*block), n*ranks
	}
	config := rig.Config(group, extents...)
	config.Reach, config.Uneven = rapid.IntRange(0, 2).Draw(t, "reach"), rapid.IntRange(0, 3).Draw(t, "uneven") > 0
	config.Kernels = rapid.SampledFrom(kernel.Available()).Draw(t, "kernels")
	return config, s
}

// loopWork runs the gradient and the derivatives of some terms.
func loopWork(dims int, group fields.Group, terms []loop.Term) func(probe) {
	gradient, derivatives := program.Gradient(dims, group, terms, terms), program.Features(dims, group, terms, len(terms))
	params := make([]float64, 1+2*len(terms))
	for i := range params {
		params[i] = 0.1 * math.Cos(float64(i))
	}
	return func(p probe) {
		space := action.Links(p)
		space.Prepare(gradient, derivatives)
		U, X := space.NewConfiguration(), space.NewTangent()
		space.Hot(U, p.draw)
		space.Gaussian(X, p.draw)
		p.sums("value", space.Run(gradient, action.Call{Fields: action.Fields{U, X}, Params: params}))
		space.Move(U, X, 0.3) // the ghosts are now stale
		p.sums("derivative", space.Run(derivatives, action.Call{Fields: action.Fields{U, X}}))
		p.field("force", X, dims*group.Generators())
	}
}

func localWork(c1 float64) func(probe) {
	return func(p probe) {
		space, g := action.Links(p), p.Group()
		theory, U := action.Gauge{Beta: 3, C1: c1}.Bind(space), space.NewConfiguration()
		metropolis := theory.Metropolis()
		if space.Hot(U, p.draw); g.Special || g.N == 1 {
			theory.Heatbath()(U, p.draw)
			theory.Overrelax()(U)
		}
		p.sums("accepted", metropolis(U, 0.4, p.draw))
		p.sums("action", theory.Action(U))
		z := space.Polyakov(U)[p.sample]
		if p.Comm.Rank() == 0 {
			p.add("Polyakov", math.Float64bits(real(z))+3*math.Float64bits(imag(z)))
		}
		p.field("links", U, 2*p.Lattice().Dims*g.N*g.N)
	}
}

func scalarWork(p probe) {
	space := action.Scalars(p)
	theory, phi, P := action.Phi4{M2: -1, Lambda: 2}.Bind(space), space.NewConfiguration(), space.NewTangent()
	space.Hot(phi, p.draw)
	p.sums("accepted", theory.Metropolis()(phi, 0.7, p.draw))
	theory.Force(phi, P, 0, 1)
	p.sums("action", theory.Action(phi))
	p.sums("slice", space.SliceSums(P))
	p.field("phi", phi, 1)
}

func luscherTerms(t rapid.TB, dims int, group fields.Group, order int) []loop.Term {
	basis, err := action.Algebra(dims, group).Luscher(order)
	if err != nil {
		t.Fatal(err)
	}
	return basis.Terms
}

func TestLoopProgramsIgnoreTheSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims, group := rapid.SampledFrom([]int{2, 2, 2, 3, 4}).Draw(t, "dims"), rapid.SampledFrom(rig.Groups()[:4]).Draw(t, "group")
		terms := luscherTerms(t, dims, group, 1+2/dims)
		terms = rapid.SliceOfN(rapid.SampledFrom(terms), 1, 5-dims).Draw(t, "terms")
		config, s := drawSplit(t, group, dims, 2)
		sameOnSplits(t, config, loopWork(dims, group, terms), s)
	})
}

func TestLocalUpdatesIgnoreTheSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims, c1, least := rapid.SampledFrom([]int{2, 2, 2, 3, 4}).Draw(t, "dims"), 0.0, 2
		if dims < 4 && rapid.Bool().Draw(t, "rectangles") {
			c1, least = -0.331, 3
		}
		config, s := drawSplit(t, rapid.SampledFrom(rig.Groups()[:8-dims]).Draw(t, "group"), dims, least)
		sameOnSplits(t, config, localWork(c1), s)
		sameOnSplits(t, config, scalarWork, s)
	})
}

// These lattices have rows longer than a run of tiles, interiors that overlap the exchange, and planes that are cut into strips.
func TestLargeLatticesIgnoreTheSplit(t *testing.T) {
	su3, u1 := rig.SU(3), rig.U(1)
	sameOnSplits(t, rig.Config(su3, 530, 6), loopWork(2, su3, luscherTerms(t, 2, su3, 2)), split{1, 1, nil}, split{1, 2, []int{2, 1}})
	sameOnSplits(t, rig.Config(u1, 140, 262), loopWork(2, u1, luscherTerms(t, 2, u1, 1)), split{1, 2, []int{2, 2}}, split{3, 1, []int{1, 2}})
	sameOnSplits(t, rig.Config(su3, 12, 11, 16, 2), localWork(0), split{1, 1, nil}, split{2, 2, []int{2, 1, 1, 1}})
	sameOnSplits(t, rig.Config(u1, 6, 7, 12, 10), localWork(-0.331), split{1, 2, nil}, split{1, 1, []int{2, 1, 1, 1}}, split{2, 1, []int{1, 1, 2, 2}})
	sameOnSplits(t, rig.Config(u1, 134, 70), scalarWork, split{1, 3, nil}, split{1, 1, []int{2, 2}})
}

func TestOddAndTwiceOddExtentsIgnoreTheSplit(t *testing.T) {
	u1 := rig.U(1)
	for _, extents := range [][]int{{5, 7, 5, 6}, {6, 7, 11, 10}, {10, 10, 10, 6}, {15, 9, 6}, {21, 18}, {22, 10}} {
		config, halves := rig.Config(u1, extents...), slices.Repeat([]int{1}, len(extents))
		config.Reach, config.Uneven, halves[len(extents)-1] = 1, true, 2
		for _, work := range []func(probe){localWork(0), localWork(-0.331), scalarWork, loopWork(len(extents), u1, luscherTerms(t, len(extents), u1, 0))} {
			sameOnSplits(t, config, work, split{1, 1, nil}, split{1, 2, halves})
		}
	}
}

func TestHaloDeeperThanABlock(t *testing.T) {
	su2 := rig.SU(2)
	sameOnSplits(t, rig.Config(su2, 5, 4), loopWork(2, su2, luscherTerms(t, 2, su2, 2)), split{1, 1, []int{5, 1}}, split{2, 2, []int{1, 4}}, split{1, 1, []int{5, 2}})
}

func TestPolyakovDoesNotAllocate(t *testing.T) {
	space := rig.Links(t, rig.SU(3), 4, 4)
	U := space.NewConfiguration()
	space.Cold(U)
	if n := testing.AllocsPerRun(10, func() { space.Polyakov(U) }); n != 0 {
		t.Errorf("a call allocates %v times", n)
	}
}
