package nn

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"latflow/internal/kernel"
	"latflow/internal/kernel/conv"
	"latflow/internal/must"
)

const extent = 5

func neighbour(site, tap int) int {
	d := Stencil(2)[tap]
	return (site+d[0]+extent)%extent + (site/extent+d[1]+extent)%extent*extent
}

// direct evaluates a network on every site, from its definition.
func direct(s Shape, p, x []float64) []float64 {
	for l, out := range s.Channels[1:] {
		in, y := s.Channels[l], make([]float64, extent*extent*out)
		taps := s.taps(l) // the first is the site itself
		for i := range y {
			y[i] = p[taps*in*out+i%out]
			for k := range taps * in {
				y[i] += x[neighbour(i/out, k/in)*in+k%in] * p[k*out+i%out]
			}
			if l+2 < len(s.Channels) {
				y[i] += math.Hypot(y[i], 1) - 1
			}
		}
		x, p = y, p[(taps*in+1)*out:]
	}
	return x
}

func TestForwardAndBackward(t *testing.T) {
	// Pairs along x, along y and across the boundary, and no pair.
	for _, wanted := range [][]int{{7, 8}, {7, 12}, {4, 0}, {7, 13}} {
		checkNetwork(t, wanted, false)
	}
	checkNetwork(t, []int{7, 8}, true)
}

func checkNetwork(t *testing.T, wanted []int, pointwise bool) {
	rng := rand.New(rand.NewPCG(3, 4))
	random := func(n int) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = 0.2 * rng.NormFloat64()
		}
		return x
	}
	shape := Shape{9, []int{3, 5, 18, 2}, pointwise}
	given := make([]int, 0, extent*extent)
	x := random(3 * extent * extent)
	for site := range extent * extent {
		if site%4 == 2 {
			clear(x[3*site:][:3])
		} else {
			given = append(given, site)
		}
	}
	plan := NewPlan(shape, Geometry{extent * extent, Stencil(2), neighbour}, given, wanted)
	straight := func(count int) (wires []Wire) {
		for i := range count {
			wires = append(wires, Wire{Real: i, Channel: i, Factor: 1})
		}
		return wires
	}
	wiring := Wiring{1, straight(3), straight(2)}
	p, dOut := random(shape.Parameters()), random(4)
	dp, dx := random(len(p)), make([]float64, len(x))
	for _, site := range given {
		copy(dx[3*site:], random(3))
	}
	loss := func(s float64) float64 {
		y := direct(shape, floats.AddScaledTo(make([]float64, len(p)), p, s, dp), floats.AddScaledTo(make([]float64, len(x)), x, s, dx))
		return floats.Dot(y[2*wanted[0]:][:2], dOut[:2]) + floats.Dot(y[2*wanted[1]:][:2], dOut[2:])
	}
	for _, set := range kernel.Available() {
		// tiled puts some rows of values in one sample, and 0 in the others.
		sample := rng.IntN(conv.Width)
		tiled := func(values []float64, reals int, rows ...int) []float64 {
			tiles := make([]float64, len(rows)*reals*conv.Width)
			for i := range len(rows) * reals {
				tile := (i/reals*conv.Width + sample) / set.Lanes
				tiles[(tile*reals+i%reals)*set.Lanes+sample%set.Lanes] = values[rows[i/reals]*reals+i%reals]
			}
			return tiles
		}
		for tolerance, n := range map[float64]Network{
			1e-8: NewFactory(conv.Go[float64](set), true).New(shape, plan, wiring),
			2e-5: NewFactory(must.Have(conv.Choose(set.Name)), true).New(shape, plan, wiring),
		} {
			in, cotangent, gradient := tiled(x, 3, given...), tiled(dOut, 2, 0, 1), make([]float64, len(p))
			out, dIn := make([]float64, len(cotangent)), make([]float64, len(in))
			n.Load(p)
			n.Forward(in)
			n.Output(out, 0)
			for _, learn := range []bool{false, true} {
				n.SetCotangent(cotangent, 0)
				n.Backward(dIn, learn)
			}
			n.Drain(gradient)
			if got, want := floats.Dot(out, cotangent), loss(0); !(math.Abs(got-want) < tolerance) {
				t.Errorf("%s: value %g, want %g", set.Name, got, want)
			}
			if got, want := floats.Dot(gradient, dp)+floats.Dot(dIn, tiled(dx, 3, given...)), (loss(1e-6)-loss(-1e-6))/2e-6; !(math.Abs(got-want) < tolerance) {
				t.Errorf("%s: derivative %g, want %g", set.Name, got, want)
			}
		}
	}
}
