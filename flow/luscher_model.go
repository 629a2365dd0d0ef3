package flow

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/integrator"
	"latflow/internal/finite"
	"latflow/io/model"
	"latflow/luscher"
	"latflow/params"
)

// luscherModel is a stored continuous flow.
type luscherModel struct {
	*luscher.Model
	theory params.Theory
	flow   *luscher.Flow // once there is something to weigh
}

// decodeLuscher checks and reads a stored flow.
func decodeLuscher(theory params.Theory, stored model.Flow) (*luscherModel, error) {
	algebra := action.Algebra(theory.Dims, theory.Group)
	m := &luscher.Model{Algebra: algebra, Spline: stored.Time == string(params.Spline)}
	if !m.Spline && stored.Time != string(params.Legendre) || len(stored.Terms) == 0 {
		return nil, errors.New("the model has no terms, or unknown functions of time")
	}
	for i, t := range stored.Terms {
		term, err := algebra.ParseTerm(t.Loops)
		if err != nil {
			return nil, fmt.Errorf("term %d: %w", i+1, err)
		}
		if n := len(t.Coefficients); n == 0 || n > params.MaxTimeTerms || n != len(stored.Terms[0].Coefficients) || !finite.All(t.Coefficients...) {
			return nil, fmt.Errorf("term %d needs as many finite coefficients as the others, at most %d", i+1, params.MaxTimeTerms)
		}
		m.Terms, m.Theta = append(m.Terms, term), append(m.Theta, t.Coefficients)
	}
	return &luscherModel{Model: m, theory: theory}, nil
}

func encodeLuscher(m *luscher.Model) model.Flow {
	stored := model.Flow{Kind: string(params.Luscher), Time: string(params.Legendre)}
	if m.Spline {
		stored.Time = string(params.Spline)
	}
	for i, term := range m.Terms {
		stored.Terms = append(stored.Terms, model.Term{Loops: term.String(), Coefficients: m.Theta[i]})
	}
	return stored
}

func (m *luscherModel) forJob(b *Builder) (Flow, error) { return b.compileLuscher(m.Model) }

// LuscherFacts describe a continuous flow.
type LuscherFacts struct {
	Time      string `json:"time"`
	MinExtent int    `json:"min_extent"`
	// Cost estimates one stage of the integrator, in matrix products per site.
	Cost float64 `json:"cost"`
	// Times are those at which the terms give their coefficients.
	Times []float64   `json:"times"`
	Terms []TermFacts `json:"terms"`
}

// TermFacts describe one term.
type TermFacts struct {
	Loops string    `json:"loops"`
	C     []float64 `json:"c"`
	Share float64   `json:"cost_share"`
}

// curves gives each term's coefficient at some times.
func (m *luscherModel) curves(times []float64) [][]float64 {
	curves, c := make([][]float64, len(m.Terms)), make([]float64, len(m.Terms))
	for _, t := range times {
		m.Coefficients(t, c)
		for i := range c {
			curves[i] = append(curves[i], c[i])
		}
	}
	return curves
}

func (m *luscherModel) Describe() (Description, error) {
	basis, err := m.Algebra.Laplacians(m.Terms)
	if err != nil {
		return Description{}, err
	}
	cost, shares := luscher.Cost(basis)
	facts := &LuscherFacts{Time: encodeLuscher(m.Model).Time, MinExtent: m.MinExtent(), Cost: cost, Times: []float64{0, 0.25, 0.5, 0.75, 1}}
	for i, curve := range m.curves(facts.Times) {
		facts.Terms = append(facts.Terms, TermFacts{m.Terms[i].String(), curve, shares[i]})
	}
	return Description{Parameters: len(m.Terms) * m.TimeTerms(), LuscherFacts: facts, Text: facts.text(), Long: true}, nil
}

func (f *LuscherFacts) text() string {
	w := new(strings.Builder)
	fmt.Fprintf(w, "%d terms, %s in t, for extents from %d; a stage costs about %.0f matrix products per site\n\n",
		len(f.Terms), f.Time, f.MinExtent, f.Cost)
	for _, t := range f.Times {
		fmt.Fprintf(w, "%12s", fmt.Sprintf("c(%g)", t))
	}
	fmt.Fprintf(w, "%8s  term\n", "cost")
	for _, term := range f.Terms {
		for _, c := range term.C {
			fmt.Fprintf(w, "%12.4e", c)
		}
		fmt.Fprintf(w, "%7.1f%%  %s\n", 100*term.Share, term.Loops)
	}
	return w.String()
}

func (m *luscherModel) Portray(params.Theory, []int) (p Portrait, _ error) {
	const points = 51 // of a curve that looks smooth
	for i, curve := range m.curves(floats.Span(make([]float64, points), 0, 1)) {
		p.Coefficients = append(p.Coefficients, Coefficient{m.Terms[i].String(), curve})
	}
	slices.SortStableFunc(p.Coefficients, func(a, b Coefficient) int { return cmp.Compare(floats.Norm(b.Values, 2), floats.Norm(a.Values, 2)) })
	return p, nil
}

func (m *luscherModel) Applies(shape params.Shape) (err error) {
	switch a := m.Algebra; {
	case shape.N != a.N || len(shape.Size) != a.Dims || shape.Special != a.Special:
		return fmt.Errorf("it holds %v, and the model is for %v in %dD", shape, m.theory.Group, a.Dims)
	case slices.Min(shape.Size) < m.MinExtent():
		return fmt.Errorf("%v is too small for the flow's terms: each extent must be at least %d", shape.Size, m.MinExtent())
	case m.flow == nil:
		m.flow, err = luscher.Compile(m.Model)
	}
	return err
}

func (m *luscherModel) Whole() bool { return false }

// Weigher doubles the steps of the backward flow until log q is good to errorPerSite.
func (m *luscherModel) Weigher(space *action.Space) func(action.Field) (Weight, error) {
	const firstSteps, mostSteps, errorPerSite = 4, 1024, 1e-7
	const richardson = 1<<4 - 1 // the change from half the steps, over the error that is left, at fourth order
	theory := action.Bind(m.theory, space)
	flow, moving := m.flow.Bind(space, integrator.RK4(), 0), space.NewConfiguration()
	return func(U action.Field) (w Weight, _ error) {
		w.LogQ, w.Error = math.NaN(), math.NaN()
		for steps := firstSteps; steps <= mostSteps && !(w.Error <= errorPerSite*float64(space.Lattice().Volume())); steps *= 2 {
			space.Copy(moving, U)
			logQ := -flow.Transport(moving, 1, 0, steps)[0]
			w.LogQ, w.Error = logQ, math.Abs(logQ-w.LogQ)/richardson
		}
		w.LogWeight = -theory.Action(U)[0] - w.LogQ
		return w, nil
	}
}
