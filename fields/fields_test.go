package fields

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"latflow/decomp"
	"latflow/internal/kernel"
)

// total adds terms as a back end does: a kernel cuts them into limbs, which go to a Sum after each group.
func total(set *kernel.Set, terms []float64, group int) float64 {
	var sum Sum
	unit := kernel.NewUnit(set, Group{N: 1})
	add, limbs, x := unit.Accumulate(), unit.Repeated(Limbs), unit.Repeated(1)
	op := &kernel.Op{Arg: [6]*kernel.Operand{limbs, x}}
	for limb := range Limbs {
		op.K[limb] = 0x1.8p52 * Quantum(limb)
	}
	for part := range slices.Chunk(terms, group) {
		for _, term := range part {
			x.Tile(0, 1)[0] = term
			add(op, 1)
		}
		pending := limbs.Tile(0, Limbs*set.Lanes)
		for limb := range Limbs {
			sum.AddLimb(limb, pending[limb*set.Lanes])
		}
		clear(pending)
	}
	return sum.Value()
}

func TestSumsIgnoreOrder(t *testing.T) {
	sets := kernel.Available()
	rapid.Check(t, func(t *rapid.T) {
		terms := rapid.SliceOfN(rapid.Float64Range(-0x1p38, 0x1p38), 1, 50).Draw(t, "terms")
		exact := new(big.Float).SetPrec(2000)
		for _, x := range terms {
			exact.Add(exact, big.NewFloat(x))
		}
		want, _ := exact.Float64()
		got := total(sets[0], terms, len(terms))
		if math.Abs(got-want) > 0x1p-51*math.Abs(want)+float64(len(terms))*Quantum(Limbs-1) {
			t.Fatalf("the sum is %v, want %v", got, want)
		}
		again := total(rapid.SampledFrom(sets).Draw(t, "set"), rapid.Permutation(terms).Draw(t, "order"), rapid.IntRange(1, 9).Draw(t, "group"))
		if again != got {
			t.Fatalf("the sum is %v in one order and %v in another", got, again)
		}
	})
}

func TestSumOfABadTermIsNaN(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e300, -1e20} {
		if got := total(kernel.Available()[0], []float64{1, bad, 2}, 2); !math.IsNaN(got) {
			t.Errorf("a sum with %g is %g", bad, got)
		}
	}
}

func TestStreamsDiffer(t *testing.T) {
	seen := map[float64]bool{}
	for _, key := range []Key{NewKey(0), NewKey(1), NewKey(-1), NewKey(1).For("a"), NewKey(1).For("b"), NewKey(1).For("a").For("b"), NewKey(1).For("ab")} {
		for i := range 9 {
			x := key.Uniform(i/3, i%3)
			if seen[x] || x <= 0 || x >= 1 {
				t.Errorf("key %x draws %v", key, x)
			}
			seen[x] = true
		}
	}
}

func TestSamplesKeepTheirRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lattice := decomp.NewLattice(rapid.SliceOfN(rapid.IntRange(2, 6), 2, 4).Draw(t, "extents")...)
		layout := decomp.NewLayout(lattice, decomp.Extents(nil), 0, 8, decomp.Wishes{Samples: rapid.IntRange(1, 8).Draw(t, "samples"), Uneven: true})
		f := &Field{Shape: Shape{Algebra, 2}, Group: Group{N: 2, Special: true}, Layout: layout}
		f.Allocate()
		defer f.Free()
		rows := decomp.Box{Hi: lattice.Size}
		rows.Hi[0] = 1
		for _, reading := range []bool{false, true} {
			next := 0.0
			for s := range layout.Samples {
				for site := range rows.Sites() {
					want := make([]float64, lattice.Size[0]*f.Sample(s).Reals())
					for i := range want {
						want[i], next = next, next+1
					}
					if !reading {
						f.Sample(s).WriteRow(site[:lattice.Dims], want)
						continue
					}
					site[0], want = 1, want[f.Sample(s).Reals():]
					got := make([]float64, len(want))
					if f.Sample(s).ReadRow(site[:lattice.Dims], got); !slices.Equal(got, want) {
						t.Fatalf("sample %d has %v from %v, want %v", s, got, site, want)
					}
				}
			}
		}
	})
}
