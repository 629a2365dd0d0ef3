package run

import (
	"fmt"

	"latflow/action"
	"latflow/coupling"
	"latflow/decomp/comm"
	"latflow/io/config"
	"latflow/io/model"
	"latflow/params"
)

// CouplingFacts describe a coupling flow, in the words of a job file.
type CouplingFacts struct {
	Mask     string `json:"mask"`
	Layers   int    `json:"layers,omitempty"`
	Hidden   []int  `json:"hidden,omitempty"`
	Knots    int    `json:"knots,omitempty"`
	Polyakov bool   `json:"polyakov,omitempty"`
}

type couplingInspector struct {
	flow   *coupling.Model
	action string
}

func newCouplingInspector(file *model.File) (inspector, error) {
	flow, err := decodeCoupling(file)
	return &couplingInspector{flow, file.Theory.Action}, err
}

func (c *couplingInspector) describe(into *Inspection) {
	t, a := c.flow.Theory, c.flow.Architecture
	into.Theory = theoryName(params.Theory{Kind: t.Kind, Group: t.Group, Beta: t.Beta,
		Action: params.Action(c.action), Coefficients: t.Coefficients, M2: t.M2, Lambda: t.Lambda})
	into.Parameters, into.CouplingFacts = len(c.flow.Parameters), &CouplingFacts{a.Name, a.Layers, a.Hidden, a.Knots, a.Polyakov}
}

func (c *couplingInspector) check(shape config.Shape) error {
	// A file that names no group holds SU(N) if its determinants are 1, as those of U(N) may be.
	if t := c.flow.Theory; shape.N != t.Group.N || t.Group.Special && !shape.Special || len(shape.Size) != t.Dims {
		return fmt.Errorf("it holds %v, and the model is for %v", shape, t.Fields())
	}
	return c.flow.Fits(shape.Size)
}

// evaluate flows a configuration back.
func (c *couplingInspector) evaluate(worker *coupling.Worker, values []float64) (Density, error) {
	sample, err := worker.Evaluate(values)
	return Density{LogQ: sample.LogQ, LogWeight: sample.LogWeight()}, err
}

// bind needs the whole lattice on this rank.
func (c *couplingInspector) bind(space *action.Space) func(action.Field) (Density, error) {
	worker, err := coupling.NewWorker(c.flow, space.Lattice().Extents(), "")
	return func(U action.Field) (Density, error) {
		if err != nil {
			return Density{}, err
		}
		values := make([]float64, worker.Reals())
		eachRow(space.Lattice(), values, space.Host(U, 0).ReadRow)
		return c.evaluate(worker, values)
	}
}

// weighMatrix weighs a file of one matrix, which needs no lattice.
func (c *couplingInspector) weighMatrix(path string) (Density, error) {
	worker, err := coupling.NewWorker(c.flow, nil, "")
	if err != nil {
		return Density{}, err
	}
	file, err := config.Open(comm.Self(), path)
	if err != nil {
		return Density{}, err
	}
	defer file.Close()
	matrix := newCorner(nil, 1, worker.Reals())
	if _, err := file.Read(matrix, 1); err != nil {
		return Density{}, err
	}
	return c.evaluate(worker, matrix.rows[0])
}
