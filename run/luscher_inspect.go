package run

import (
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/integrator"
	"latflow/io/config"
	"latflow/io/model"
	"latflow/luscher"
	"latflow/params"
)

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

type luscherInspector struct {
	theory params.Theory
	time   string
	model  *luscher.Model
	basis  *loop.Basis
	flow   *luscher.Flow // once there are files
}

func newLuscherInspector(file *model.File) (inspector, error) {
	t := file.Theory
	l := &luscherInspector{theory: params.Theory{Kind: params.Gauge, Beta: t.Beta, Action: params.Action(t.Action)}, time: file.Flow.Time}
	var err error
	if l.theory.Group, err = params.ParseGroup(t.Group); err != nil {
		return nil, err
	}
	if l.theory.Action != params.Wilson && l.theory.Action.C1() == 0 {
		return nil, fmt.Errorf("this version has no action named %q", t.Action)
	}
	if l.model, err = decodeLuscher(action.Algebra(t.Dimensions, l.theory.Group), file.Flow); err != nil {
		return nil, err
	}
	l.basis, err = l.model.Algebra.Laplacians(l.model.Terms)
	return l, err
}

func (l *luscherInspector) describe(into *Inspection) {
	m := l.model
	cost, shares := luscher.Cost(l.basis)
	facts := &LuscherFacts{Time: l.time, MinExtent: m.MinExtent(), Cost: cost, Times: []float64{0, 0.25, 0.5, 0.75, 1}}
	for i, term := range m.Terms {
		facts.Terms = append(facts.Terms, TermFacts{Loops: term.String(), Share: shares[i]})
	}
	c := make([]float64, len(m.Terms))
	for _, t := range facts.Times {
		m.Coefficients(t, c)
		for i := range c {
			facts.Terms[i].C = append(facts.Terms[i].C, c[i])
		}
	}
	into.Theory, into.Parameters, into.LuscherFacts = theoryName(l.theory), len(m.Terms)*m.TimeTerms(), facts
}

func (l *luscherInspector) check(shape config.Shape) (err error) {
	a := l.model.Algebra
	switch {
	case shape.N != a.N || len(shape.Size) != a.Dims || shape.Special != a.Special:
		return fmt.Errorf("it holds %v, and the model is for %v in %dD", shape, l.theory.Group, a.Dims)
	case slices.Min(shape.Size) < l.model.MinExtent():
		return fmt.Errorf("%v is too small for the flow's terms: each extent must be at least %d", shape.Size, l.model.MinExtent())
	case l.flow == nil:
		l.flow, err = luscher.Compile(l.model)
	}
	return err
}

// bind doubles the steps of the backward flow until log q is good to 1e-7 per site.
func (l *luscherInspector) bind(space *action.Space) func(action.Field) (Density, error) {
	const mostSteps = 1024
	theory := action.Gauge{Beta: l.theory.Beta, C1: l.theory.Action.C1()}.Bind(space)
	flow, moving := l.flow.Bind(space, integrator.RK4(), 0), space.NewConfiguration()
	return func(U action.Field) (d Density, _ error) {
		d.LogQ, d.Error = math.NaN(), math.NaN()
		for steps := 4; steps <= mostSteps && !(d.Error <= 1e-7*float64(space.Lattice().Volume())); steps *= 2 {
			space.Copy(moving, U)
			logQ := -flow.Transport(moving, 1, 0, steps)[0]
			d.LogQ, d.Error = logQ, math.Abs(logQ-d.LogQ)/15
		}
		d.LogWeight = -theory.Action(U)[0] - d.LogQ
		return d, nil
	}
}
