package conv

import "testing"

// BenchmarkProducts times three taps of 32 × 32 channels on 96 rows, from cache.
func BenchmarkProducts(b *testing.B) {
	const rows, channels, taps = 96, 32, 3
	k, err := Choose("")
	if err != nil {
		b.Fatal(err)
	}
	x, y, w := NewField[float32](rows, channels), NewField[float32](rows, channels), NewWeights[float32](taps, channels, channels)
	product, pairs := Product{Slots: []int32{0, 1, 2}}, []Pair{}
	for r := range int32(rows) {
		product.To, product.From, pairs = append(product.To, r), append(product.From, r, (r+1)%rows, (r+2)%rows), append(pairs, Pair{r, r})
	}
	for name, run := range map[string]func(){
		"Convolve": func() { k.Convolve(y, x, w, w.Data, &product) },
		"Outer": func() {
			for tap := range taps {
				k.Outer(w, tap, x, y, pairs)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(2*Width*taps*rows*channels*channels*float64(b.N)/float64(b.Elapsed()), "GFlop/s")
		})
	}
}
