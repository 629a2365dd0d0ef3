// Package nn evaluates and differentiates periodic convolutional networks, at
// only those sites on which the wanted outputs depend.
package nn

import (
	"fmt"
	"math"

	"latflow/internal/kernel/conv"
)

// A Shape is the size of a network. A smooth rectifier follows each convolution
// but the last. The parameters are, for each convolution, weights by tap, input
// and output channel, and then biases.
type Shape struct {
	Taps     int
	Channels []int // input, hidden ones, output
	// Pointwise gives all convolutions but the first one tap, on the site itself.
	Pointwise bool
}

// taps is their number in convolution l.
func (s Shape) taps(l int) int {
	if s.Pointwise && l > 0 {
		return 1
	}
	return s.Taps
}

// Parameters returns their number.
func (s Shape) Parameters() (count int) {
	for l, out := range s.Channels[1:] {
		count += (s.taps(l)*s.Channels[l] + 1) * out
	}
	return count
}

// Tensors returns the extents of the parameters' arrays, in order.
func (s Shape) Tensors() (all [][]int) {
	for l, out := range s.Channels[1:] {
		all = append(all, []int{s.taps(l), s.Channels[l], out}, []int{out})
	}
	return all
}

// Initialize fills zeroed parameters so that the output is zero, given a source
// of numbers that are uniform in (0, 1).
func (s Shape) Initialize(p []float64, uniform func() float64) {
	for l, out := range s.Channels[1 : len(s.Channels)-1] {
		fan := s.taps(l) * s.Channels[l]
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
// given site and is 0 at the others, and the output has one for each wanted site.
type Plan struct {
	inputs int // rows
	steps  []step
}

// A step is one convolution. If spread has rows, the products read what it
// makes of the input, and collect makes the output of what they write.
type step struct {
	rows   int
	slots  []slot
	biased []conv.Pair // the rows that start from the bias

	forward, backward       []product
	spread, collect         transform
	spreadBack, collectBack transform // their transposes
}

// A slot is a matrix of weights, which is a mix of the taps', and the rows that it joins.
type slot struct {
	mix   []share
	pairs []conv.Pair
}

type share struct {
	tap    int
	factor float64
}

type product struct {
	conv.Product
	biased bool
}

// NewPlan plans a network that starts on the given sites, and ends on the wanted ones.
func NewPlan(shape Shape, g Geometry, given, wanted []int) *Plan {
	p := &Plan{inputs: len(given), steps: make([]step, len(shape.Channels)-1)}
	for l := len(p.steps) - 1; l >= 0; l-- {
		g, below := g, given
		if shape.Pointwise && l > 0 {
			g.Stencil, g.Neighbour, below = Stencil(0), func(site, _ int) int { return site }, wanted
		} else if l > 0 {
			below = g.around(wanted)
		}
		row := make(map[int]int32, len(below))
		for r, site := range below {
			row[site] = int32(r)
		}
		s, paired := step{}, false
		for axis := 0; l > 0 && !paired && axis < 2 && len(g.Stencil[0]) == 2; axis++ {
			s, paired = g.paired(axis, wanted, row)
		}
		if paired {
			s.schedule(s.collectBack.rows, s.spread.rows)
		} else {
			s = g.direct(wanted, row)
			s.schedule(len(wanted), len(below))
		}
		for i := range s.forward { // stored models rebuild their samples with this order of rounding
			s.forward[i].Apart = l > 0
		}
		s.rows, wanted = len(wanted), below
		p.steps[l] = s
	}
	return p
}

// around lists the sites that a convolution reads.
func (g Geometry) around(wanted []int) (sites []int) {
	needed := make([]bool, g.Sites)
	for _, site := range wanted {
		for tap := range g.Stencil {
			needed[g.Neighbour(site, tap)] = true
		}
	}
	for site := range g.Sites {
		if needed[site] {
			sites = append(sites, site)
		}
	}
	return sites
}

// direct has a slot for each tap. Row gives the input's row of a site.
func (g Geometry) direct(wanted []int, row map[int]int32) step {
	s := step{slots: make([]slot, len(g.Stencil))}
	for tap := range s.slots {
		s.slots[tap].mix = []share{{tap, 1}}
	}
	for r, site := range wanted {
		s.biased = append(s.biased, conv.Pair{To: int32(r)})
		for tap := range s.slots {
			if from, ok := row[g.Neighbour(site, tap)]; ok {
				s.slots[tap].pairs = append(s.slots[tap].pairs, conv.Pair{To: int32(r), From: from})
			}
		}
	}
	return s
}

// schedule turns the slots into products, which write so many rows going forward and backward.
func (s *step) schedule(outputs, inputs int) {
	forward, backward := make([]product, outputs), make([]product, inputs)
	for _, pair := range s.biased {
		forward[pair.To].biased = true
	}
	for i, slot := range s.slots {
		for _, pair := range slot.pairs {
			f, b := &forward[pair.To], &backward[pair.From]
			f.Slots, f.From = append(f.Slots, int32(i)), append(f.From, pair.From)
			b.Slots, b.From = append(b.Slots, int32(i)), append(b.From, pair.To)
		}
	}
	s.forward, s.backward = merged(forward), merged(backward)
}

// merged joins the products of single rows that take the same slots. It fills up their blocks with the spare row that ends each matrix.
func merged(rows []product) (products []product) {
	index := map[string]int{}
	for r, row := range rows {
		kind := fmt.Sprint(row.biased, row.Slots)
		if _, known := index[kind]; !known {
			index[kind], products = len(products), append(products, product{conv.Product{Slots: row.Slots}, row.biased})
		}
		p := &products[index[kind]]
		p.To, p.From = append(p.To, int32(r)), append(p.From, row.From...)
	}
	for i := range products {
		for p := &products[i]; len(p.To)%conv.Block != 0; {
			p.To, p.From = append(p.To, int32(len(rows))), append(p.From, p.From[:len(p.Slots)]...)
		}
	}
	return products
}
