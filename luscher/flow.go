package luscher

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/integrator"
)

// A Flow is a model with its compiled force and Laplacian. Goroutines may share it.
// It follows changes to the model's Theta.
type Flow struct {
	*Model
	// Basis holds the model's terms, and then the others that their Laplacian needs.
	Basis   *loop.Basis
	Program *program.Program
	// Halt, if not nil, is asked before each step of an integration whether to give up, which leaves a
	// result of no use. It must be set before Bind, and ranks that share a lattice must give one answer.
	Halt func() bool
}

// Compile prepares a model to be run.
func Compile(m *Model) (*Flow, error) {
	basis, err := m.Algebra.Laplacians(m.Terms)
	if err != nil {
		return nil, err
	}
	return &Flow{Model: m, Basis: basis, Program: program.Gradient(m.Algebra.Dims, m.Group(), m.Terms, basis.Terms)}, nil
}

// Recompile is Compile, but takes the program of another flow if that is not nil and has the same terms.
func Recompile(m *Model, other *Flow) (*Flow, error) {
	same := func(a, b loop.Term) bool { return a.String() == b.String() }
	if other == nil || other.Algebra != m.Algebra || !slices.EqualFunc(other.Terms, m.Terms, same) {
		return Compile(m)
	}
	return &Flow{Model: m, Basis: other.Basis, Program: other.Program}, nil
}

// Velocity returns Z = -∂S̃ with the scalar ΔS̃, on one space of links. Its
// extents must be at least MinExtent(), or the Laplacian is wrong.
func (f *Flow) Velocity(space *action.Space) integrator.Velocity {
	space.Prepare(f.Program)
	params := make([]float64, 1+len(f.Terms)+len(f.Basis.Terms))
	force, laplacian := params[1:1+len(f.Terms)], params[1+len(f.Terms):]
	volume := float64(space.Lattice().Volume())
	return func(t float64, U, X action.Field, keep float64) []float64 {
		f.Coefficients(t, force)
		constant := f.laplacian(force, laplacian) * volume
		floats.Scale(-1, force)
		params[0] = keep
		rates := space.Run(f.Program, action.Call{Fields: action.Fields{U, X}, Params: params})
		floats.AddConst(constant, rates)
		return rates
	}
}

// laplacian writes Δ Σ c_i W_i as Σ d_j Basis.Terms[j] and a constant per site.
func (f *Flow) laplacian(c, d []float64) (constant float64) {
	clear(d)
	for i, c := range c {
		constant += c * f.Basis.Constant[i]
		for _, e := range f.Basis.Laplacian[i] {
			d[e.Term] += c * e.Value
		}
	}
	return constant
}

// A Map is a flow and its integrator on one Backend.
type Map struct {
	// Steps is the number of steps from t = 0 to 1.
	Steps int

	space    *action.Space
	velocity integrator.Velocity
	stepper  *integrator.RungeKutta
	logQ     []float64
}

// Bind sets up the flow on a space of links.
func (f *Flow) Bind(space *action.Space, scheme integrator.Scheme, steps int) *Map {
	m := &Map{steps, space, f.Velocity(space), scheme.Bind(space), make([]float64, space.Samples())}
	m.stepper.Halt = f.Halt
	return m
}

// Transport takes U from one time to another, forwards or back, and returns
// the change of log q for each sample. The next call overwrites that.
func (m *Map) Transport(U action.Field, from, to float64, steps int) []float64 {
	clear(m.logQ)
	m.stepper.Integrate(m.velocity, U, m.logQ, from, to, steps)
	return m.logQ
}

// Propose draws U from the model, and returns its log q.
func (m *Map) Propose(U action.Field, draw fields.Draw) []float64 {
	m.space.Hot(U, draw)
	return m.Transport(U, 0, 1, m.Steps)
}
