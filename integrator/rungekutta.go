// Package integrator integrates flows on the group, and Hamilton's equations.
package integrator

import (
	"fmt"
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"latflow/action"
)

// A Velocity defines dU/dt = Z(t, U) U and, along with it, dq/dt = f(t, U) for a scalar of each
// sample. It sets X ← keep·X + Z, and returns f, or nil if it has none. With keep = 0, X may hold anything.
type Velocity func(t float64, U, X action.Field, keep float64) (f []float64)

// A Scheme is a Runge-Kutta method on the group. The scalar and the time advance
// by the same coefficients as the links, so that they keep the scheme's order.
type Scheme struct {
	Name  string
	Order int
	// A low-storage scheme repeats X ← a_s X + Z, U ← exp(h b_s X) U.
	a, b []float64
	// A Crouch-Grossman scheme has instead a Butcher tableau, with the weights as its last row.
	tableau [][]float64
}

// RK2 is the midpoint rule, of second order. It suits an interval so short that one step is enough.
func RK2() Scheme { return Scheme{Name: "rk2", Order: 2, a: []float64{0, -0.5}, b: []float64{0.5, 1}} }

// RK3 is the low-storage third-order scheme that is usual for the Wilson flow.
func RK3() Scheme {
	return Scheme{Name: "rk3", Order: 3, a: []float64{0, -17.0 / 32, -32.0 / 27}, b: []float64{1.0 / 4, 8.0 / 9, 3.0 / 4}}
}

// RK4 is Carpenter and Kennedy's low-storage fourth-order scheme of five stages.
func RK4() Scheme {
	return Scheme{Name: "rk4", Order: 4,
		a: []float64{0, -567301805773.0 / 1357537059087, -2404267990393.0 / 2016746695238,
			-3550918686646.0 / 2091501179385, -1275806237668.0 / 842570457699},
		b: []float64{1432997174477.0 / 9575080441755, 5161836677717.0 / 13612068292357, 1720146321549.0 / 2090206949498,
			3134564353537.0 / 4481467310338, 2277821191437.0 / 14882151754819}}
}

// DampedRK4 is the scheme of RK4's family whose stability polynomial ends in z⁵/235, not z⁵/200. That suits a gradient
// flow: it damps a mode that decays at the rate λ for steps up to 5.7/λ, where RK4 reaches 4.6/λ and RK3 2.5/λ.
// The coefficients solve that condition and the eight of fourth order, by Newton's method from those of RK4.
func DampedRK4() Scheme {
	return Scheme{Name: "damped rk4", Order: 4,
		a: []float64{0, -0.39359867951608496, -1.1600635019801002, -1.7788283174347903, -2.200615560675701},
		b: []float64{0.14894727102407723, 0.3222383124888281, 0.9271867313529375, 0.8155778220877548, 0.11724377600840923}}
}

// CG3 is Crouch and Grossman's third-order scheme.
func CG3() Scheme {
	return Scheme{Name: "cg3", Order: 3, tableau: [][]float64{{3.0 / 4}, {119.0 / 216, 17.0 / 108}, {13.0 / 51, -2.0 / 3, 24.0 / 17}}}
}

// Named returns the scheme of that name.
func Named(name string) (Scheme, error) {
	for _, s := range []Scheme{RK2(), RK3(), RK4(), CG3()} {
		if s.Name == name {
			return s, nil
		}
	}
	return Scheme{}, fmt.Errorf("no integrator is named %q", name)
}

// A Stage is X ← Keep·X + Z(Time), U ← exp(Stride·X) U.
type Stage struct{ Time, Keep, Stride float64 }

// Stages lists those of a low-storage scheme, for a step of size h from time t.
func (s Scheme) Stages(t, h float64) iter.Seq[Stage] {
	return func(yield func(Stage) bool) {
		time, pace := t, 0.0 // as X is to Z, pace is to dt/dt = 1
		for i, a := range s.a {
			stride := h * s.b[i]
			if !yield(Stage{time, a, stride}) {
				return
			}
			pace = a*pace + 1
			time += stride * pace
		}
	}
}

// A RungeKutta is a scheme with its work space on one Backend.
type RungeKutta struct {
	Scheme
	// Halt, if not nil, is asked before each step whether to give up, which leaves a result of no use.
	Halt func() bool

	space *action.Space
	x     []action.Field
	trial action.Field
	rate  []float64
}

// Bind sets up the scheme on a space.
func (s Scheme) Bind(space *action.Space) *RungeKutta {
	r := &RungeKutta{Scheme: s, space: space, rate: make([]float64, space.Samples())}
	for range max(1, len(s.tableau)) {
		r.x = append(r.x, space.NewTangent())
	}
	if s.tableau != nil {
		r.trial = space.NewConfiguration()
	}
	return r
}

// Integrate takes U from one time to another in equal steps, and adds the integral of the scalar to q.
func (r *RungeKutta) Integrate(z Velocity, U action.Field, q []float64, from, to float64, steps int) {
	h := (to - from) / float64(steps)
	for step := range steps {
		if r.Halt != nil && r.Halt() {
			return
		}
		if t := from + float64(step)*h; r.tableau == nil {
			r.lowStorage(z, U, q, t, h)
		} else {
			r.crouchGrossman(z, U, q, t, h)
		}
	}
}

func (r *RungeKutta) lowStorage(z Velocity, U action.Field, q []float64, t, h float64) {
	clear(r.rate)
	for stage := range r.Stages(t, h) {
		for s, f := range z(stage.Time, U, r.x[0], stage.Keep) {
			r.rate[s] = stage.Keep*r.rate[s] + f
			q[s] += stage.Stride * r.rate[s]
		}
		r.space.Move(U, r.x[0], stage.Stride)
	}
}

func (r *RungeKutta) crouchGrossman(z Velocity, U action.Field, q []float64, t, h float64) {
	last := len(r.tableau) - 1
	at, elapsed := U, 0.0
	for stage, row := range r.tableau {
		for s, f := range z(t+h*elapsed, at, r.x[stage], 0) {
			q[s] += h * r.tableau[last][stage] * f
		}
		if at, elapsed = U, 0; stage < last {
			at = r.trial
			r.space.Copy(at, U)
		}
		for j, a := range row {
			r.space.Move(at, r.x[j], h*a)
			elapsed += a
		}
	}
}

// A WeightError is the mean and the deviation of the error of a flow's log w, at a number of steps.
type WeightError struct {
	Steps           int
	Mean, Deviation float64
}

// Finite reports whether the flow stayed finite at those steps.
func (e WeightError) Finite() bool { return math.Abs(e.Mean)+e.Deviation < math.Inf(1) }

// Excess is the ratio of the error to what count samples allow, whose log w has the given variance.
// Metropolis does not correct it: its mean shifts log Z, whose error is √((1/ESS - 1)/count), and its
// deviation σ shifts an observable by up to σ times that observable's spread.
func (e WeightError) Excess(variance float64, count int) float64 {
	const (
		margin        = 5    // the error may be a fifth of the statistical ones
		leastVariance = 1e-8 // keeps a perfect flow from asking for endless steps
	)
	logZ := math.Sqrt(math.Expm1(max(variance, leastVariance)) / float64(count))
	return margin * max(math.Abs(e.Mean)/logZ, e.Deviation*math.Sqrt(float64(count)))
}

// PlannedCount is the count for which the steps of a run are chosen. Up to a large one they do not depend on it,
// so that a run can be extended.
func PlannedCount(count int) int {
	const large = 16384
	return max(count, large)
}

// MostSteps ends the search for enough steps.
const MostSteps = 1024

// Hopeless ends it sooner, given the variance of log w at a number of steps from t = 0 to 1.
func Hopeless(variance float64, steps int) bool {
	const (
		spread      = 100 // of log w, at which one sample has all the weight however precise that is
		stableSteps = 48  // a usable flow is stable in far fewer
	)
	return variance > spread*spread && steps >= stableSteps
}

// MoreSteps returns the steps at which the scheme should bring an excess down to 1.
func (s Scheme) MoreSteps(steps int, excess float64) int {
	const mostGrowth = 4.0 // the error of an unstable integration says nothing of the steps that it needs
	growth, order := mostGrowth, float64(s.Order)
	if excess < math.Pow(growth, order) {
		growth = math.Pow(excess, 1/order)
	}
	return min(int(math.Ceil(float64(steps)*growth)), MostSteps)
}

// Richardson returns the mean and the variance of the error of log w, from its values at some steps and at twice as many.
func (s Scheme) Richardson(coarse, fine []float64) (mean, variance float64) {
	errors := floats.SubTo(make([]float64, len(coarse)), coarse, fine)
	floats.Scale(1/(1-math.Pow(2, -float64(s.Order))), errors)
	return stat.MeanVariance(errors, nil)
}
