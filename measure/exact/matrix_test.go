package exact

import (
	"errors"
	"math"
	"testing"

	"latflow/params"
)

func TestOneMatrix(t *testing.T) {
	for _, c := range []struct {
		n            int
		beta         float64
		coefficients []float64
		logZ, trace  float64
	}{
		{2, 0, []float64{1}, 0, 0},
		{2, 9, []float64{1, 0, 0}, 5.434124370, 0.838571974},
		{2, 9, []float64{0.17, -0.65, 1.22}, 11.679620866, -0.395663839},
		{2, 9, []float64{0.98, -0.63, -0.21}, 7.680335012, 0.416736494},
		{3, 9, []float64{1}, 2.758397424, 0.580375566},
		{3, 9, []float64{0.17, -0.65, 1.22}, 8.762445512, 0.059925230},
		{3, 9, []float64{0.98, -0.63, -0.21}, 3.923858456, 0.471756258},
		{4, 9, []float64{1}, 1.3646208, 0.3179370},
		{9, 81, []float64{1}, 20.6011281, 0.5126963},
		{100, 300, []float64{1}, 2.25, 0.015},
	} {
		got, err := OneMatrix(params.Group{N: c.n, Special: true}, c.beta, c.coefficients)
		if err != nil || !(math.Abs(got.LogZ-c.logZ) < 1e-7 && math.Abs(got.Values["trace"]-c.trace) < 1e-7) {
			t.Errorf("%v: got %v, %v", c, got, err)
		}
	}
}

func TestOneMatrixAgainstQuadrature(t *testing.T) {
	const beta, points = 40, 128
	var z, trace float64
	for i := range points * points {
		a, b := 2*math.Pi*float64(i/points)/points, 2*math.Pi*float64(i%points)/points
		weight := (1 - math.Cos(a-b)) * math.Exp(beta/2*(-0.5*(math.Cos(a)+math.Cos(b))+math.Cos(3*a)+math.Cos(3*b)))
		z, trace = z+weight, trace+weight*(math.Cos(a)+math.Cos(b))/2
	}
	got, err := OneMatrix(params.Group{N: 2}, beta, []float64{-0.5, 0, 1})
	if want := math.Log(z / (points * points)); err != nil || !(math.Abs(got.LogZ-want) < 1e-9 && math.Abs(got.Values["trace"]-trace/z) < 1e-9) {
		t.Errorf("U(2): got %v, %v; want %v and %v", got, err, want, trace/z)
	}
}

func TestOneMatrixRefusesEndlessWork(t *testing.T) {
	for _, beta := range []float64{1e30, math.NaN()} {
		if _, err := OneMatrix(params.Group{N: 100, Special: true}, beta, []float64{1}); !errors.Is(err, errTooCostly) {
			t.Errorf("beta %g: %v", beta, err)
		}
	}
}
