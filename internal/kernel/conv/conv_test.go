package conv

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"latflow/internal/kernel"
)

// trials runs every operation on random sizes and tables, and returns the results by name. They do not depend on the lanes of a tile.
func trials(k Kernels[float32], seed uint64) map[string][]float32 {
	const rows, slots = 40, 5
	rng := rand.New(rand.NewPCG(seed, 2))
	fill := func(x []float32) []float32 {
		for i := range x {
			x[i] = float32(0.3 * rng.NormFloat64())
		}
		return x
	}
	field := func(channels int) Matrix[float32] {
		m := NewField[float32](rows, channels)
		return Matrix[float32]{fill(m.Data), m.Stride}
	}
	picks := func(count, below int) (some []int32) {
		for range count {
			some = append(some, rng.Int32N(int32(below)))
		}
		return some
	}
	terms := func(count, below int) (some []Term) {
		for _, index := range picks(count, below) {
			some = append(some, Term{index, rng.Float32()})
		}
		return some
	}
	in, out, count, taps := 1+rng.IntN(33), 1+rng.IntN(50), Block*(1+rng.IntN(5)), rng.IntN(4)
	a, b, w, results := field(in), field(out), NewWeights[float32](slots, in, out), map[string][]float32{}
	fill(w.Data)

	c, to := field(out), []int32{}
	for _, row := range rng.Perm(rows)[:count] {
		to = append(to, int32(row))
	}
	k.Convolve(c, a, w, fill(make([]float32, Pad(out))), &Product{to, picks(taps, slots), picks(count*taps, rows), seed%2 == 0})
	for r := range rows {
		results["Convolve"] = append(results["Convolve"], c.Row(r)[:out*Width]...)
	}
	var pairs []Pair
	for _, to := range picks(count-1, rows) {
		pairs = append(pairs, Pair{to, rng.Int32N(rows)})
	}
	k.Outer(w, 3, a, b, pairs)
	for r := range in {
		results["Outer"] = append(results["Outer"], w.Slot(3).Row(r)[:out]...)
	}
	for i, name := range []string{"Combine 2", "Combine 4"} {
		c = field(out)
		k.Combine(c, b, terms(count*(2+2*i), rows), 2+2*i)
		results[name] = c.Data
	}
	results["Activate"], results["Slope"] = field(out).Data, field(out).Data
	k.Activate(results["Activate"])
	k.Slope(results["Slope"], b.Data)
	tiles := make([]float64, count*Width)
	k.Widen(tiles, a.Data, terms(2*count, in))
	results["Widen and Narrow"] = make([]float32, out*Width)
	k.Narrow(results["Widen and Narrow"], tiles, terms(2*out, count))
	return results
}

func TestVectorKernelsMatchGoAndOneAnother(t *testing.T) {
	sets := kernel.Available()
	for seed := range uint64(30) {
		want, first := trials(Go[float32](sets[0]), seed), trials(kernelsFor(sets[0]), seed)
		for name, got := range first {
			for i, x := range got {
				if !(math.Abs(float64(x-want[name][i])) < 5e-5) {
					t.Fatalf("%s %s: entry %d is %g, want %g", sets[0].Name, name, i, x, want[name][i])
				}
			}
		}
		for _, set := range sets[:len(sets)-1] {
			for name, got := range trials(kernelsFor(set), seed) {
				if !slices.Equal(got, first[name]) {
					t.Fatalf("%s differs between %s and %s", name, set.Name, sets[0].Name)
				}
			}
		}
	}
}

func TestChoose(t *testing.T) {
	for name, known := range map[string]bool{"": true, "go": true, "neon": false} {
		if _, err := Choose(name); (err == nil) != known {
			t.Errorf("Choose(%q): %v", name, err)
		}
	}
}
