package conv

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestVectorKernelsMatchGo(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(rows, columns int) Matrix[float32] {
		m := NewMatrix[float32](rows, columns)
		for i := range m.Data {
			m.Data[i] = float32(rng.NormFloat64())
		}
		return m
	}
	const rows = 40
	for _, set := range vectorSets() {
		for range 30 {
			depth, columns, count := 1+rng.IntN(33), 1+rng.IntN(50), Block*(1+rng.IntN(5))
			a, b, c := random(rows, depth), random(rows, columns), random(rows, columns)
			cRows, aRows := make([]int32, count), make([]int32, count)
			for r := range count {
				cRows[r], aRows[r] = rng.Int32N(rows), rng.Int32N(rows)
			}
			for name, run := range map[string]func(Kernels[float32], Matrix[float32]){
				"Multiply": func(k Kernels[float32], c Matrix[float32]) { k.Multiply(c, a, b, cRows, aRows, depth) },
				"Outer":    func(k Kernels[float32], c Matrix[float32]) { k.Outer(c, a, b, aRows[1:], depth) },
				"Activate": func(k Kernels[float32], c Matrix[float32]) { k.Activate(c.Row(3)) },
				"Slope":    func(k Kernels[float32], c Matrix[float32]) { k.Slope(c.Row(3), b.Row(1)) },
			} {
				got, want := slices.Clone(c.Data), slices.Clone(c.Data)
				run(set.kernels, Matrix[float32]{got, c.Stride})
				run(Go[float32](), Matrix[float32]{want, c.Stride})
				for i := range want {
					if !(math.Abs(float64(got[i]-want[i])) < 5e-5) {
						t.Fatalf("%s %s: entry %d is %g, want %g", set.name, name, i, got[i], want[i])
					}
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
