// Package conv holds the arithmetic of convolutions, vectorised over samples.
//
// A field is a matrix with one row per site, and Width samples in each of its channels. A convolution
// picks rows by a table. The float32 kernels come as AVX-512 and AVX2 (see ../_generate/conv),
// which give the same bits, and as Go, which agrees to rounding. No sample depends on another.
package conv

import (
	"math"

	"latflow/internal/kernel"
)

// A Real is a precision in which networks run.
type Real interface{ float32 | float64 }

// A Matrix is stored by rows of Stride numbers.
type Matrix[T Real] struct {
	Data   []T
	Stride int
}

// Pad rounds a number of channels up to those that the kernels may touch.
func Pad(channels int) int { return (channels + outerBlock - 1) / outerBlock * outerBlock }

// NewField returns zeros for some rows and channels, which start on a cache line.
func NewField[T Real](rows, channels int) Matrix[T] {
	// An odd number of lines spreads the rows over the sets of the cache.
	stride := (Pad(channels) + 1) * Width
	return Matrix[T]{kernel.AlignedOf[T](rows * stride), stride}
}

// Row returns row r.
func (m Matrix[T]) Row(r int) []T { return m.Data[r*m.Stride:][:m.Stride] }

// From returns the rows from r on.
func (m Matrix[T]) From(r int) []T { return m.Data[r*m.Stride:] }

// Weights are a matrix from In channels to Out channels for each slot, with both padded.
type Weights[T Real] struct {
	Data    []T
	In, Out int
}

// NewWeights returns zeros.
func NewWeights[T Real](slots, in, out int) Weights[T] {
	return Weights[T]{make([]T, slots*Pad(in)*Pad(out)), in, out}
}

// Slot returns one of the matrices.
func (w Weights[T]) Slot(slot int) Matrix[T] {
	size := Pad(w.In) * Pad(w.Out)
	return Matrix[T]{w.Data[slot*size:][:size], Pad(w.Out)}
}

// A Product makes the rows To, which are a multiple of Block, from one row for each of some slots. A row that it names twice gets no meaning.
type Product struct {
	To, Slots []int32
	From      []int32 // by row and then slot
	// Apart has the assembly round each slot's sum before it adds that to the bias, and not just the sum of all.
	Apart bool
}

// A Pair is a row of a convolution's result, and one that it reads.
type Pair struct{ To, From int32 }

// A Term is a multiple of a row, or of a channel.
type Term struct {
	Index  int32
	Factor float32
}

// Kernels are the operations for one kind of processor. Nothing but the slots of a product is empty, results
// do not overlap inputs, and tables name only rows that exist: the assembly does not check.
type Kernels[T Real] struct {
	// Tiles are the kernels whose tiles Widen and Narrow take.
	Tiles *kernel.Set
	// Convolve sets c[To[r]][j] = bias[j] + Σ_t Σ_k a[From[r][t]][k] w[Slots[t]][k][j].
	Convolve func(c, a Matrix[T], w Weights[T], bias []T, p *Product)
	// Outer does w[slot][k][j] += Σ a[From][k] b[To][j], over the pairs and the samples.
	Outer func(w Weights[T], slot int, a, b Matrix[T], pairs []Pair)
	// Combine sets each row of c, in order, to the sum of the next count terms, 2
	// or 4, of a. The matrices have one stride.
	Combine func(c, a Matrix[T], terms []Term, count int)
	// Activate replaces x by y = x + √(x² + 1) - 1, a smooth rectifier.
	Activate func(x []T)
	// Slope multiplies d by dy/dx = 2u²/(u² + 1), where u = y + 1.
	Slope func(d, y []T)
	// Widen sets each real of the tiles that hold Width samples to the sum of the next two terms, which name channels.
	Widen func(tiles []float64, channels []T, terms []Term)
	// Narrow does the reverse.
	Narrow func(channels []T, tiles []float64, terms []Term)
}

// Choose returns the kernels named "avx512", "avx2" or "go", or the fastest if
// the name is empty.
func Choose(name string) (Kernels[float32], error) {
	set, err := kernel.Choose(name)
	if err != nil {
		return Kernels[float32]{}, err
	}
	return kernelsFor(set), nil
}

// Go returns the kernels that run on any processor, in either precision.
func Go[T Real](tiles *kernel.Set) Kernels[T] {
	// place is that of a sample's real in some tiles.
	place := func(all []float64, comp, sample int) *float64 {
		return &all[(sample/tiles.Lanes*len(all)/Width+comp)*tiles.Lanes+sample%tiles.Lanes]
	}
	return Kernels[T]{tiles, convolve[T], outer[T], combine[T], activate[T], slope[T],
		func(to []float64, from []T, terms []Term) {
			for i := range len(to) {
				a, b, s := terms[i/Width*2], terms[i/Width*2+1], i%Width
				*place(to, i/Width, s) = float64(a.Factor)*float64(channel(from, a.Index)[s]) + float64(b.Factor)*float64(channel(from, b.Index)[s])
			}
		},
		func(to []T, from []float64, terms []Term) {
			for i := range len(terms) / 2 * Width {
				a, b, s := terms[i/Width*2], terms[i/Width*2+1], i%Width
				to[i] = T(float64(a.Factor)**place(from, int(a.Index), s) + float64(b.Factor)**place(from, int(b.Index), s))
			}
		}}
}

func channel[T Real, I int | int32](row []T, k I) *[Width]T { return (*[Width]T)(row[int(k)*Width:]) }

func convolve[T Real](c, a Matrix[T], w Weights[T], bias []T, p *Product) {
	for r, to := range p.To {
		sums := c.Row(int(to))[:w.Out*Width]
		for i := range sums {
			sums[i] = bias[i/Width]
		}
		for t, slot := range p.Slots {
			x, weights := a.Row(int(p.From[r*len(p.Slots)+t])), w.Slot(int(slot))
			for k := range w.In {
				for j, weight := range weights.Row(k)[:w.Out] {
					axpy(channel(sums, j), weight, channel(x, k))
				}
			}
		}
	}
}

func outer[T Real](w Weights[T], slot int, a, b Matrix[T], pairs []Pair) {
	sums := w.Slot(slot)
	for _, pair := range pairs {
		for k := range w.In {
			x, row, y := channel(a.Row(int(pair.From)), k), sums.Row(k)[:w.Out], b.Row(int(pair.To))
			for j := range row {
				y, even, odd := channel(y, j), T(0), T(0)
				for s := 0; s < Width; s += 2 {
					even, odd = even+x[s]*y[s], odd+x[s+1]*y[s+1]
				}
				row[j] += even + odd
			}
		}
	}
}

func combine[T Real](c, a Matrix[T], terms []Term, count int) {
	clear(c.Data[:len(terms)/count*c.Stride])
	for i, term := range terms {
		to, from := c.Row(i/count), a.Row(int(term.Index))
		for k := range c.Stride / Width {
			axpy(channel(to, k), T(term.Factor), channel(from, k))
		}
	}
}

func axpy[T Real](y *[Width]T, a T, x *[Width]T) {
	for s := 0; s < Width; s += 4 {
		y[s] += a * x[s]
		y[s+1] += a * x[s+1]
		y[s+2] += a * x[s+2]
		y[s+3] += a * x[s+3]
	}
}

func activate[T Real](x []T) {
	for i, u := range x {
		x[i] = u + T(math.Sqrt(float64(u*u+1))) - 1
	}
}

func slope[T Real](d, y []T) {
	for i, u := range y {
		u = (u + 1) * (u + 1)
		d[i] *= 2 * u / (u + 1)
	}
}
