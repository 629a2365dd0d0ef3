package conv

import "testing"

// BenchmarkTap times one tap of 32 × 32 channels on 192 sites, from cache.
func BenchmarkTap(b *testing.B) {
	const sites, channels = 192, 32
	k, err := Choose("")
	if err != nil {
		b.Fatal(err)
	}
	x, y, w := NewMatrix[float32](sites, channels), NewMatrix[float32](sites, channels), NewMatrix[float32](channels, channels)
	rows := make([]int32, sites)
	for r := range rows {
		rows[r] = int32(r)
	}
	for name, run := range map[string]func(){
		"Multiply": func() { k.Multiply(y, x, w, rows, rows, channels) },
		"Outer":    func() { k.Outer(w, x, y, rows, channels) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(2*sites*channels*channels*float64(b.N)/float64(b.Elapsed()), "GFlop/s")
		})
	}
}
