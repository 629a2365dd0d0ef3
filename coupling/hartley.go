package coupling

import (
	"math"
	"slices"

	"latflow/internal/kernel"
)

// A hartley is the transform with the weights (cos + sin)(2πjk/L)/√L along each axis. It is its own inverse, and diagonalises whatever is even in each p_μ.
type hartley struct {
	*vector
	passes []pass
	spare  scalars
}

// A pass is one sparse factor of the transform. Its tiles are the slices across an axis, which lie together.
type pass struct {
	extent, slice int    // slice counts numbers
	lines         *int64 // a tile for each line along the axis
	sums          []sum
}

// A sum sets one slice to a combination of others, or adds that to it.
type sum struct {
	to      int
	from    []int
	factors []float64
	combine kernel.Kernel
}

func newHartley(v *vector, l lattice) *hartley {
	h := &hartley{vector: v, spare: newScalars(l.volume())}
	for mu, extent := range l {
		slice := l.stride(mu) * Width
		for done := 1; done < extent; {
			radix := 2
			if done == 1 && extent%kernel.MaxTerms == 0 { // the first pass has only as many terms as its radix
				radix = kernel.MaxTerms
			}
			for extent/done%radix != 0 {
				radix++
			}
			h.passes = append(h.passes, pass{extent, slice, kernel.Strided(8 * extent * slice), h.join(extent, done, radix, slice/v.Lanes)})
			done *= radix
		}
	}
	return h
}

// join makes transforms of length m·radix from those of length m. Those are of every (extent/m)-th site, and follow one another:
// H(k) = Σ_q cos(2πkq/(m radix)) H_q(k) + sin(2πkq/(m radix)) H_q(-k).
func (h *hartley) join(extent, m, radix, reals int) (sums []sum) {
	length := m * radix
	for to := range extent {
		var from []int
		var factors []float64
		for q, k := 0, to%length; q < radix; q++ {
			sin, cos := math.Sincos(2 * math.Pi * float64(k*q%length) / float64(length))
			start, norm := (to/length+q*extent/length)*m, math.Sqrt(float64(radix))
			if q == 0 || 2*k%m == 0 {
				from, factors = append(from, start+k%m), append(factors, (cos+sin)/norm)
			} else {
				from, factors = append(from, start+k%m, start+m-k%m), append(factors, cos/norm, sin/norm)
			}
		}
		first := 0
		for some := range slices.Chunk(from, kernel.MaxTerms) {
			sums = append(sums, sum{to, some, factors[first:][:len(some)], h.Combine(reals, len(some), first > 0)})
			first += len(some)
		}
	}
	return sums
}

// transform replaces x, and takes up a single row.
func (h *hartley) transform(x *scalars) {
	var args [1 + kernel.MaxTerms]tiles
	for _, p := range h.passes {
		line := p.extent * p.slice
		for start := 0; start < len(*x); start += kernel.MaxRun * line {
			h.count = min(kernel.MaxRun, (len(*x)-start)/line) * h.Lanes
			for _, s := range p.sums {
				args[0] = tiles{numbers: h.spare[start+s.to*p.slice:], offsets: p.lines}
				for i, from := range s.from {
					args[1+i], h.op.K[i] = tiles{numbers: (*x)[start+from*p.slice:], offsets: p.lines}, s.factors[i]
				}
				h.run(s.combine, args[:1+len(s.from)]...)
			}
		}
		*x, h.spare = h.spare, *x
	}
	h.take(1)
}
