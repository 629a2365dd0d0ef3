package run

import (
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/measure/stats"
	"latflow/params"
)

// A thermometer measures the coupling of a configuration. With s = S/β and R = Δs - β ∂s·∂s, integration by parts
// gives ⟨R⟩ = 0 and ⟨R²⟩ = -⟨∂s·∂R⟩ on any lattice. A loop of n different links has ΔW = -n C_F W,
// so for the Wilson action Δs is a multiple of the plaquette.
type thermometer struct {
	action, wilson *action.GaugeTheory
	force          action.Field
	c0             float64
}

// A temperature is Δs, ∂s·∂s and -∂s·∂R.
type temperature struct{ laplacian, force2, variance, plaquette float64 }

func (s *session) newThermometer(space *action.Space) *thermometer {
	c1 := s.gauge().C1
	return &thermometer{action.Gauge{Beta: 1, C1: c1}.Bind(space), action.Gauge{Beta: 1}.Bind(space), space.NewTangent(), 1 - 8*c1}
}

func (t *thermometer) sides(U action.Field) (laplacian, force2 float64) {
	space := t.action.On()
	casimir := action.Casimir(space.Group())
	plaquettes := t.c0 * t.wilson.Action(U)[0]
	rectangles := t.action.Action(U)[0] - plaquettes
	t.action.Force(U, t.force, 0, 1)
	return -casimir * (4*plaquettes + 6*rectangles), space.Norm2(t.force)[0]
}

// read moves U a little.
func (t *thermometer) read(U action.Field, beta, plaquette float64) temperature {
	const h = 1e-5
	laplacian, force2 := t.sides(U)
	t.action.On().Move(U, t.force, h)
	movedLaplacian, movedForce2 := t.sides(U)
	return temperature{laplacian, force2, (laplacian - movedLaplacian - beta*(force2-movedForce2)) / h, plaquette}
}

// checkCoupling fails if readings lie over five errors from the prior's coupling.
func (s *session) checkCoupling(subject string, readings []temperature, chains []int) error {
	beta, c1, N := s.job.Prior.Beta, s.gauge().C1, float64(s.group.N)
	if params.RectanglesWrap(c1, s.job.Lattice.Size) {
		return nil // a rectangle holds a link twice, and its Laplacian has other loops
	}
	var mean temperature
	residuals, n := make(stats.Series, slices.Max(chains[:len(readings)])+1), float64(len(readings))
	for i, r := range readings {
		residuals[chains[i]] = append(residuals[chains[i]], r.laplacian-beta*r.force2)
		mean = temperature{mean.laplacian + r.laplacian/n, mean.force2 + r.force2/n, mean.variance + r.variance/n, mean.plaquette + r.plaquette/n}
	}
	// Every file is also judged alone, and so many tests need a margin. Few links give too noisy a variance. Those cases take
	// a bound: -∂s·∂R is a Casimir below 3N times ∂s·∂s, plus 2β ∂s·H ∂s, where the Hessian H of s is below the stiffness.
	stiffness := 2 * float64(s.lattice.Dims) / N * (1 - 16*c1)
	variance := (3*N + 2*stiffness*beta) * max(mean.force2, math.Abs(mean.laplacian)/max(beta, 1))
	if n > 1 && n*float64(s.lattice.Volume()) >= 500 {
		variance = max(mean.variance, 0)
	}
	const correlated = 3 // files, if they are too few to tell
	err := math.Sqrt(variance / max(1, n/correlated))
	if e, verdict := stats.Diagnose(residuals); verdict == stats.Sound && n >= 100 || e.Error > err {
		err = e.Error
	}
	if math.Abs(mean.laplacian-beta*mean.force2) <= 5*err {
		return nil
	}
	found := "no finite β"
	if mean.force2 > 1e-6*math.Abs(mean.laplacian) {
		found = fmt.Sprintf("β = %.4g ± %.2g", mean.laplacian/mean.force2, err/mean.force2)
	}
	return fmt.Errorf("is %v, but %s the plaquette %.6g, which belongs to %s of the %s action, judging by the force on the links",
		beta, subject, mean.plaquette, found, s.job.Theory.Action)
}
