package nn

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"latflow/internal/kernel/conv"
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
		for i := range y {
			y[i] = p[s.Taps*in*out+i%out]
			for k := range s.Taps * in {
				y[i] += x[neighbour(i/out, k/in)*in+k%in] * p[k*out+i%out]
			}
			if l+2 < len(s.Channels) {
				y[i] += math.Hypot(y[i], 1) - 1
			}
		}
		x, p = y, p[(s.Taps*in+1)*out:]
	}
	return x
}

func TestForwardAndBackward(t *testing.T) {
	// Pairs along x, along y and across the boundary, and no pair.
	for _, wanted := range [][]int{{7, 8}, {7, 12}, {4, 0}, {7, 13}} {
		checkNetwork(t, wanted)
	}
}

func checkNetwork(t *testing.T, wanted []int) {
	rng := rand.New(rand.NewPCG(3, 4))
	random := func(n int) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = 0.2 * rng.NormFloat64()
		}
		return x
	}
	shape := Shape{9, []int{3, 5, 18, 2}}
	plan := NewPlan(shape, Geometry{extent * extent, Stencil(2), neighbour}, wanted)
	p, x, dOut := random(shape.Parameters()), random(3*extent*extent), random(4)
	dp, dx := random(len(p)), random(len(x))
	loss := func(s float64) float64 {
		y := direct(shape, floats.AddScaledTo(make([]float64, len(p)), p, s, dp), floats.AddScaledTo(make([]float64, len(x)), x, s, dx))
		return floats.Dot(y[2*wanted[0]:][:2], dOut[:2]) + floats.Dot(y[2*wanted[1]:][:2], dOut[2:])
	}
	fastest, err := conv.Choose("")
	if err != nil {
		t.Fatal(err)
	}
	for tolerance, n := range map[float64]Network{
		1e-8: NewFactory(conv.Go[float64](), true).New(shape, plan),
		2e-5: NewFactory(fastest, true).New(shape, plan),
	} {
		out, dIn, gradient := make([]float64, 4), make([]float64, len(x)), make([]float64, len(p))
		n.Load(p)
		n.Forward(out, x)
		n.Backward(dIn, dOut, false)
		n.Backward(dIn, dOut, true)
		n.Drain(gradient)
		if got, want := floats.Dot(out, dOut), loss(0); !(math.Abs(got-want) < tolerance) {
			t.Errorf("value %g, want %g", got, want)
		}
		if got, want := floats.Dot(gradient, dp)+floats.Dot(dIn, dx), (loss(1e-6)-loss(-1e-6))/2e-6; !(math.Abs(got-want) < tolerance) {
			t.Errorf("derivative %g, want %g", got, want)
		}
	}
}
