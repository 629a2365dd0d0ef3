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

// A Geometry is the sites on which a network runs.
type Geometry struct {
	Sites     int
	Stencil   [][]int
	Neighbour func(site, tap int) int
}

// A Plan says which rows each convolution reads. The input has a row for each
// site, and the output one for each wanted site.
type Plan struct {
	steps    []step
	unfolded []int32 // the inputs that the first convolution reads, by row, tap and channel
	zeros    []int32 // as many as sites
}

// A step is one convolution, as matrix products. If spread has rows, the products
// read what it makes of the input, and collect makes the output of what they write.
type step struct {
	rows     int
	products []product
	biased   [2]int // the range of the products' rows that start from the bias

	spread, collect         transform
	spreadBack, collectBack transform // their transposes
}

// A product writes count consecutive rows. Its weights are a mix of the taps'.
type product struct {
	to, from []int32
	count    int
	mix      []share
}

type share struct {
	tap    int
	factor float64
}

// NewPlan plans a network that ends on the wanted sites.
func NewPlan(shape Shape, g Geometry, wanted []int) *Plan {
	p := &Plan{steps: make([]step, len(shape.Channels)-1), zeros: make([]int32, g.Sites)}
	for l := len(p.steps) - 1; l > 0; l-- {
		needed := make([]bool, g.Sites)
		for _, site := range wanted {
			for tap := range g.Stencil {
				needed[g.Neighbour(site, tap)] = true
			}
		}
		var below []int
		row := make([]int32, g.Sites)
		for site := range g.Sites {
			if needed[site] {
				row[site], below = int32(len(below)), append(below, site)
			}
		}
		p.steps[l] = g.convolution(wanted, row, len(below))
		p.steps[l].rows, wanted = len(wanted), below
	}
	self := consecutive(len(wanted))
	p.steps[0] = step{rows: len(wanted), biased: [2]int{0, len(wanted)}, products: []product{{self, self, len(wanted), []share{{0, 1}}}}}
	for _, site := range wanted {
		for tap := range g.Stencil {
			for j := range shape.Channels[0] {
				p.unfolded = append(p.unfolded, int32(g.Neighbour(site, tap)*shape.Channels[0]+j))
			}
		}
	}
	return p
}

func (g Geometry) convolution(wanted []int, row []int32, rows int) (s step) {
	for axis := 0; axis < 2 && len(g.Stencil[0]) == 2; axis++ {
		if paired, ok := g.paired(axis, wanted, row, rows); ok {
			return paired
		}
	}
	to := consecutive(len(wanted))
	s.biased[1] = len(wanted)
	for tap := range g.Stencil {
		from := table(len(wanted), rows, func(r int) int32 { return row[g.Neighbour(wanted[r], tap)] })
		s.products = append(s.products, product{to, from, len(wanted), []share{{tap, 1}}})
	}
	return s
}

func consecutive(count int) []int32 {
	return table(count, count, func(r int) int32 { return int32(r) })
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
