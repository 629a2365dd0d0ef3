package anneal

import (
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/action/program"
	"latflow/measure/stats"
	"latflow/params"
)

// A thermometer measures the coupling of a configuration. With s = S/β and R = Δs - β ∂s·∂s, integration by parts
// gives ⟨R⟩ = 0 and ⟨R²⟩ = -⟨∂s·∂R⟩ on any lattice.
type thermometer struct {
	action   *action.GaugeTheory
	identity *program.Program
	force    action.Field
}

// A temperature is Δs, ∂s·∂s and -∂s·∂R.
type temperature struct{ laplacian, force2, variance, plaquette float64 }

func newThermometer(theory params.Theory, space *action.Space) *thermometer {
	theory.Beta = 1
	s := action.GaugeOf(theory).Bind(space)
	return &thermometer{s, space.Compile(s.SchwingerDyson), space.NewTangent()}
}

func (t *thermometer) sides(U action.Field) (laplacian, force2 float64) {
	space := t.action.On()
	sums := space.Run(t.identity, action.Call{Fields: action.Fields{U}})
	return sums[action.Laplacian*space.Samples()], sums[action.SquaredForce*space.Samples()]
}

// read moves U a little.
func (t *thermometer) read(U action.Field, beta, plaquette float64) temperature {
	const h = 1e-5 // the step of the difference quotient along the force
	laplacian, force2 := t.sides(U)
	t.action.Force(U, t.force, 0, 1)
	t.action.On().Move(U, t.force, h)
	movedLaplacian, movedForce2 := t.sides(U)
	return temperature{laplacian, force2, (laplacian - movedLaplacian - beta*(force2-movedForce2)) / h, plaquette}
}

const (
	// couplingErrors is how far readings may lie from the prior's coupling. Every file is judged, so it is wide.
	couplingErrors = 5
	// The measured variance serves from this many sites in all, and the measured autocorrelation from this many files.
	enoughSites, enoughFiles = 500, 100
	// correlatedFiles are taken as one, if they are too few to tell.
	correlatedFiles = 3
	// Below this fraction of Δs, the force is that of a cold start.
	noForce = 1e-6
)

// checkCoupling fails if readings do not belong to the prior's coupling.
func (m *Method) checkCoupling(subject string, readings []temperature, chains []int) error {
	beta, N := m.job.Prior.Beta, float64(m.job.Theory.Group.N)
	if m.job.Theory.Wraps(m.job.Lattice.Size) {
		return nil // a rectangle holds a link twice, and its Laplacian has other loops
	}
	var mean temperature
	residuals, n := make(stats.Series, slices.Max(chains[:len(readings)])+1), float64(len(readings))
	for i, r := range readings {
		residuals[chains[i]] = append(residuals[chains[i]], r.laplacian-beta*r.force2)
		mean = temperature{mean.laplacian + r.laplacian/n, mean.force2 + r.force2/n, mean.variance + r.variance/n, mean.plaquette + r.plaquette/n}
	}
	// Every file is also judged alone, and so many tests need a margin. Few links give too noisy a variance. Those cases take
	// a bound: -∂s·∂R is a casimir below 3N times ∂s·∂s, plus 2β ∂s·H ∂s, where the Hessian H of s is below the stiffness.
	stiffness := 2 * float64(m.job.Theory.Dims) / N * action.GaugeOf(m.job.Theory).Stiffness()
	variance := (3*N + 2*stiffness*beta) * max(mean.force2, math.Abs(mean.laplacian)/max(beta, 1))
	if n > 1 && n*float64(m.job.Lattice.Volume()) >= enoughSites {
		variance = max(mean.variance, 0)
	}
	err := math.Sqrt(variance / max(1, n/correlatedFiles))
	if e, verdict := stats.Diagnose(residuals); verdict == stats.Sound && n >= enoughFiles || e.Error > err {
		err = e.Error
	}
	if math.Abs(mean.laplacian-beta*mean.force2) <= couplingErrors*err {
		return nil
	}
	found := "no finite β"
	if mean.force2 > noForce*math.Abs(mean.laplacian) {
		found = fmt.Sprintf("β = %.4g ± %.2g", mean.laplacian/mean.force2, err/mean.force2)
	}
	return fmt.Errorf("is %v, but %s the plaquette %.6g, which belongs to %s of this action, judging by the force on the links",
		beta, subject, mean.plaquette, found)
}
