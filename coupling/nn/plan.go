// Package nn evaluates and differentiates periodic convolutional networks, at
// only those sites on which the wanted outputs depend.
package nn

import (
	"math"

	"latflow/internal/kernel/conv"
)

// A Shape is the size of a network. A smooth rectifier follows each convolution
// but the last. The parameters are, for each convolution, weights by tap, input
// and output channel, and then biases.
type Shape struct {
	Taps     int
	Channels []int // input, hidden ones, output
}

// Parameters returns their number.
func (s Shape) Parameters() (count int) {
	for l, out := range s.Channels[1:] {
		count += (s.Taps*s.Channels[l] + 1) * out
	}
	return count
}

// Initialize fills zeroed parameters so that the output is zero, given a source
// of numbers that are uniform in (0, 1).
func (s Shape) Initialize(p []float64, uniform func() float64) {
	for l, out := range s.Channels[1 : len(s.Channels)-1] {
		fan := s.Taps * s.Channels[l]
		for i := range (fan + 1) * out {
			p[i] = (2*uniform() - 1) * math.Sqrt(2/float64(fan))
		}
		p = p[(fan+1)*out:]
	}
}

// Stencil returns the taps' offsets: the 3×3 square in two dimensions, and above
// that a site and its nearest neighbours. Zero dimensions give a dense network.
func Stencil(dims int) [][]int {
	taps := [][]int{make([]int, dims)}
	for mu := range dims {
		for _, step := range []int{1, -1} {
			tap := make([]int, dims)
			tap[mu] = step
			taps = append(taps, tap)
		}
	}
	if dims == 2 {
		taps = append(taps, []int{1, 1}, []int{1, -1}, []int{-1, 1}, []int{-1, -1})
	}
	return taps
}

// A Plan says which rows each convolution reads. The input has a row for each
// site, and the output one for each wanted site.
type Plan struct {
	rows  []int       // that each convolution writes
	self  [][]int32   // by convolution: 0, 1, ..., padded with the spare row
	reads [][][]int32 // by convolution and tap, padded likewise
	zeros []int32     // as many as sites

	unfolded []int32 // the inputs that the first convolution reads, by row, tap and channel
}

// NewPlan plans a network that ends on the wanted sites.
func NewPlan(shape Shape, sites int, neighbour func(site, tap int) int, wanted []int) *Plan {
	taps, depth := shape.Taps, len(shape.Channels)-1
	p := &Plan{make([]int, depth), make([][]int32, depth), make([][][]int32, depth), make([]int32, sites), nil}
	for l := depth - 1; l >= 0; l-- {
		needed := make([]bool, sites)
		for _, site := range wanted {
			for tap := range taps {
				needed[neighbour(site, tap)] = true
			}
		}
		var below []int
		row := make([]int32, sites)
		for site := range sites {
			if needed[site] || l == 0 {
				row[site] = int32(len(below))
				below = append(below, site)
			}
		}
		p.rows[l] = len(wanted)
		p.self[l] = table(len(wanted), len(wanted), func(r int) int32 { return int32(r) })
		for tap := range taps {
			p.reads[l] = append(p.reads[l], table(len(wanted), len(below), func(r int) int32 { return row[neighbour(wanted[r], tap)] }))
		}
		wanted = below
	}
	for r := range p.rows[0] {
		for _, reads := range p.reads[0] {
			for j := range shape.Channels[0] {
				p.unfolded = append(p.unfolded, reads[r]*int32(shape.Channels[0])+int32(j))
			}
		}
	}
	p.reads[0] = p.self[:1]
	return p
}

// table fills whole blocks. The padding names the spare row that ends each matrix.
func table(count, spare int, entry func(r int) int32) []int32 {
	t := make([]int32, (count+conv.Block-1)/conv.Block*conv.Block)
	for r := range t {
		t[r] = int32(spare)
		if r < count {
			t[r] = entry(r)
		}
	}
	return t
}
