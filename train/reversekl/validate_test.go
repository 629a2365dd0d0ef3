//go:build validate

package reversekl

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"latflow/coupling"
	"latflow/internal/lie"
	"latflow/internal/must"
	"latflow/measure/exact"
)

// These tests train with the defaults, and give the figures of docs/coupling-flows.md.
const samples = 8192

func TestValidateOneMatrix(t *testing.T) {
	check := func(theory coupling.Theory, ess float64) {
		want := must.Have(exact.OneMatrix(theory.Group, theory.Beta, theory.Coefficients))
		goal{theory: theory, ess: ess, logZ: want.LogZ}.check(t, samples).compare(t, 1, want.Values["trace"], 0)
	}
	for _, n := range []int{2, 3} {
		for _, c := range [][]float64{{1}, {0.17, -0.65, 1.22}, {0.98, -0.63, -0.21}} {
			check(oneMatrix(n, 9, c...), 0.99)
		}
	}
	check(oneMatrix(9, 81, 1), 0.9)
	check(oneMatrix(100, 9, 1), 0.99)
	check(oneMatrix(100, 300, 1), 0.5)
}

func TestValidateGauge(t *testing.T) {
	for _, c := range []struct {
		group     lie.Group
		beta, ess float64
		extent    int
	}{
		{lie.Group{N: 1}, 2, 0.9, 8}, {lie.Group{N: 1}, 7, 0.5, 16},
		{su(2), 1.8, 0.6, 16}, {su(2), 2.7, 0.56, 16},
		{su(3), 4, 0.88, 16}, {su(3), 5, 0.75, 16}, {su(3), 6, 0.48, 16},
	} {
		size := []int{c.extent, c.extent}
		want := must.Have(exact.Torus(c.group, c.beta, size, nil))
		e := goal{theory: gauge(c.group, c.beta), size: size, ess: c.ess, logZ: want.LogZ}.check(t, samples)
		if c.group.N > 1 {
			continue
		}
		e.compare(t, 2, want.Values["q2"], 0)
		tau := 0.5
		for lag := 1; float64(lag) < 8*tau && lag < samples; lag++ {
			tau += floats.Dot(e.chain[lag:], e.chain[:samples-lag]) / floats.Dot(e.chain, e.chain)
		}
		if t.Logf("    τ_int(Q) %.2f", tau); !(tau <= 3) {
			t.Error("Q is too slow")
		}
	}
}

func TestValidateScalar(t *testing.T) {
	for _, c := range []struct {
		extent             int
		lambda, acceptance float64
	}{{14, 5.113, 0.75}, {8, 6.008, 0.85}, {8, 3, 0.6}} {
		t.Run(fmt.Sprint(c.lambda), func(t *testing.T) {
			e := goal{theory: scalar(c.lambda), size: []int{c.extent, c.extent}, logZ: math.NaN()}.check(t, samples)
			if e.compareWithHMC(t, 40000); e.acceptance < c.acceptance {
				t.Errorf("want the acceptance %g", c.acceptance)
			}
		})
	}
}
