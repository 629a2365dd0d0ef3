package conv

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"latflow/internal/kernel"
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
			terms := make([]Term, 2*count-2*count%4)
			for i := range terms {
				terms[i] = Term{rng.Int32N(rows), rng.Float32()}
			}
			for name, run := range map[string]func(Kernels[float32], Matrix[float32]){
				"Multiply":  func(k Kernels[float32], c Matrix[float32]) { k.Multiply(c, a, b, cRows, aRows, depth) },
				"Outer":     func(k Kernels[float32], c Matrix[float32]) { k.Outer(c, a, b, aRows[1:], depth) },
				"Combine 2": func(k Kernels[float32], c Matrix[float32]) { k.Combine(c, b, terms, 2) },
				"Combine 4": func(k Kernels[float32], c Matrix[float32]) { k.Combine(c, b, terms, 4) },
				"Activate":  func(k Kernels[float32], c Matrix[float32]) { k.Activate(c.Row(3)) },
				"Slope":     func(k Kernels[float32], c Matrix[float32]) { k.Slope(c.Row(3), b.Row(1)) },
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

func TestProducts(t *testing.T) {
	var a, b, got [9]complex128
	for i := range a {
		a[i], b[i] = complex(float64(i*i), float64(3-i)), complex(float64(7*i%5), float64(i*i%7-2))
	}
	for _, set := range vectorSets() {
		p := set.kernels.Products
		for kind, product := range []func(c, a, b *[9]complex128){p.Product, p.AdjointProduct, p.ProductAdjoint} {
			var want [9]complex128
			for n := range 27 {
				i, j, k := n/9, n/3%3, n%3
				want[3*i+j] += [3]complex128{a[3*i+k] * b[3*k+j], cmplx.Conj(a[3*k+i]) * b[3*k+j], a[3*i+k] * cmplx.Conj(b[3*j+k])}[kind]
			}
			if product(&got, &a, &b); got != want {
				t.Errorf("%s product %d is %v, want %v", set.name, kind, got, want)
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

type namedSet struct {
	name    string
	kernels Kernels[float32]
}

// vectorSets are those that this processor runs, apart from Go's.
func vectorSets() (sets []namedSet) {
	for _, set := range kernel.Available() {
		if set.Name != "go" {
			sets = append(sets, namedSet{set.Name, kernelsNamed(set.Name)})
		}
	}
	return sets
}
