package kernel

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// A trial holds the arguments of a kernel for the widest set: by argument, tile, real and lane.
type trial struct {
	values [len(Op{}.Arg)][trialTiles][trialReals][goLanes]float64
	k      [len(Op{}.K)]float64
}

const (
	trialTiles = 3
	trialHop   = 20                             // reals
	trialReals = largestN * largestN * largestN // for the powers of a matrix
)

func newTrial(rng *rand.Rand, draw func(*rand.Rand) float64) *trial {
	t := new(trial)
	for i := range t.flat() {
		t.flat()[i] = draw(rng)
	}
	for i := range t.k {
		t.k[i] = draw(rng)
	}
	return t
}

func (t *trial) flat() []float64 {
	return unsafe.Slice(&t.values[0][0][0][0], unsafe.Sizeof(t.values)/8)
}

// run returns all arguments after a kernel. A narrow set takes the lanes in turns.
// The tiles lie in reverse order and are shifted by one real, so that every part of an address counts.
func (t *trial) run(set *Set, name string) []float64 {
	after := *t
	const vectors = len(t.values) * trialTiles * trialReals
	memory, vector := Aligned(vectors*set.Lanes), 8*set.Lanes
	offsets := []int64{int64(2 * trialReals * vector), int64(trialReals * vector), 0}
	for first := 0; first < goLanes; first += set.Lanes {
		for v := range vectors {
			copy(memory[v*set.Lanes:][:set.Lanes], t.flat()[v*goLanes+first:])
		}
		op := &Op{K: t.k, Loop: [...]Loop{{Count: 2}, {Count: 3}}}
		for arg := range op.Arg {
			op.Arg[arg] = &Operand{unsafe.Pointer(&memory[arg*trialTiles*trialReals*set.Lanes]), &offsets[0]}
			op.Shift[arg], op.Stride[arg] = vector, trialHop*vector
			op.Loop[0].Step[arg], op.Loop[1].Step[arg] = (100+2*arg)*vector, (8+2*arg)*vector
		}
		set.kernel(name)(op, trialTiles)
		for v := range vectors {
			copy(after.flat()[v*goLanes+first:], memory[v*set.Lanes:][:set.Lanes])
		}
	}
	return after.flat()
}

func TestSetsAgree(t *testing.T) {
	sets := Available()
	twin, vector := sets[len(sets)-1], sets[:len(sets)-1]
	if len(vector) == 0 {
		t.Skip("this processor has only the Go kernels") //nolint:forbidigo // no tool is missing
	}
	for _, set := range vector {
		t.Logf("%s: %d kernels", set.Name, len(set.kernels))
	}
	rng := rand.New(rand.NewPCG(1, 2))
	// Fractions suit every logarithm and root. Signed numbers take the other side of each choice.
	trials := []*trial{newTrial(rng, (*rand.Rand).Float64), newTrial(rng, (*rand.Rand).NormFloat64)}
	for _, name := range slices.Sorted(maps.Keys(twin.kernels)) {
		if strings.HasPrefix(name, "permute") {
			continue
		}
		for _, trial := range trials {
			want, first := trial.run(twin, name), trial.run(vector[0], name)
			if slices.Equal(want, trial.flat()) {
				t.Errorf("%s changed nothing", name)
			}
			for i, x := range first {
				if y := want[i]; x != y && !(math.Abs(x-y) <= 1e-12*(1+math.Abs(y))) && !(math.IsNaN(x) && math.IsNaN(y)) {
					t.Fatalf("%s: number %d is %v with %s and %v in Go", name, i, x, vector[0].Name, y)
				}
			}
			for _, set := range vector[1:] {
				for i, x := range trial.run(set, name) {
					if y := first[i]; word(x) != word(y) && !(math.IsNaN(x) && math.IsNaN(y)) {
						t.Fatalf("%s: number %d is %x with %s and %x with %s", name, i, x, set.Name, y, vector[0].Name)
					}
				}
			}
		}
	}
}

// Permutations mix lanes, so each set is compared with the definition.
func TestSetsPermute(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, set := range Available() {
		for _, reals := range widths {
			unit := &Unit{Set: set}
			from, to, order, lanes := unit.Repeated(reals), unit.Repeated(reals), unit.Repeated(1), rng.Perm(set.Lanes)
			copy(order.Tile(0, set.Lanes), Permutation(lanes))
			source := from.Tile(0, reals*set.Lanes)
			for i := range source {
				source[i] = rng.NormFloat64()
			}
			set.kernel("permute", reals)(&Op{Arg: [6]*Operand{to, from, order}}, 1)
			for i, x := range to.Tile(0, len(source)) {
				if lane := i % set.Lanes; x != source[i-lane+lanes[lane]] {
					t.Fatalf("%s: permute%d by %v is wrong at %d", set.Name, reals, lanes, i)
				}
			}
		}
	}
}
