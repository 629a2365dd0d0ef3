package action_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"latflow/action"
	"latflow/action/loop"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
)

// A defectCase is a box of random links, in a lattice that it may or may not go around.
type defectCase struct {
	*action.DefectBox
	gauge action.Gauge
	space *action.Space
}

func newDefectCase(t rig.Cleaner, g action.Gauge, group fields.Group, side int, extents ...int) defectCase {
	reach := 2
	if g.PlaquetteOnly() {
		reach = 1
	}
	d := action.NewDefect(decomp.NewLattice(extents...), side, reach)
	c := defectCase{gauge: g, space: rig.Links(t, group, d.Box.Extents()...)}
	c.DefectBox = g.BindDefect(c.space, d)
	c.space.Hot(c.U, fields.Draw{Key: 3})
	return c
}

func drawDefectCase(t *rapid.T) defectCase {
	dims := rapid.IntRange(2, 4).Draw(t, "dims")
	extents := rapid.SliceOfN(rapid.IntRange(3, []int{2: 12, 3: 6, 4: 3}[dims]), dims, dims).Draw(t, "extents")
	g := action.Gauge{Beta: rapid.Float64Range(0.5, 6).Draw(t, "beta"), C1: rapid.SampledFrom([]float64{0, -0.331}).Draw(t, "c1")}
	side := rapid.IntRange(1, slices.Min(extents[:dims-1])).Draw(t, "side")
	return newDefectCase(t, g, rapid.SampledFrom(rig.Groups()[:8-dims]).Draw(t, "group"), side, extents...)
}

func (c defectCase) all(x float64) []float64 { return slices.Repeat([]float64{x}, c.space.Samples()) }

// plainAction is that of the first sample, with the weights that its links hold.
func (c defectCase) plainAction() float64 {
	terms, weights := c.gauge.Terms(rig.Algebra(c.space))
	return c.gauge.Beta * rig.Get(c.space, c.U, 0).Sum(terms, weights)
}

func (c defectCase) coefficients(size float64) (theta [][]float64) {
	random := rand.New(rand.NewPCG(1, 2))
	for range c.FlowTerms() {
		theta = append(theta, c.all(size*random.NormFloat64()))
	}
	return theta
}

func TestWeightsEnterTheActionAndItsChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawDefectCase(t)
		from, to := rapid.Float64Range(1e-9, 1).Draw(t, "from"), rapid.Float64Range(1e-9, 1).Draw(t, "to")
		c.Weigh(c.all(from))
		before := c.plainAction()
		if got := c.gauge.Bind(c.space.Weighted()).Action(c.U)[0]; math.Abs(got-before) > 1e-9 {
			t.Fatalf("the action is %v, not %v", got, before)
		}
		if got, want := c.Change(c.all(from), c.all(to))[0], c.plainAction()-before; math.Abs(got-want) > 1e-9 {
			t.Fatalf("the change is %v, not %v", got, want)
		}
	})
}

// The links outside the sites that a box reads are NaN, and must do no harm.
func TestTheFlowNearADefectHasAnExactInverse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawDefectCase(t)
		c.Weigh(c.all(0.4))
		start, read := rig.Get(c.space, c.U, 0), c.Sites()
		rig.Sites(c.space, c.U, 1, c.Box.Dims*fields.Matrix.FileReals(c.space.Group()), func(site loop.Offset, values []float64) {
			for i := range values {
				if !slices.Contains(read, decomp.Coord(site)) {
					values[i] = math.NaN()
				}
			}
		})
		there := slices.Clone(c.Flow(c.coefficients(0.02), false))
		if rig.Distance(start.Links, rig.Get(c.space, c.U, 0).Links) < 1e-4 {
			t.Fatal("the flow has moved nothing")
		}
		for s, back := range c.Flow(c.coefficients(-0.02), true) {
			if !(math.Abs(there[s]+back) < 1e-9) {
				t.Fatalf("sample %d takes the work %v there, and %v back", s, there[s], back)
			}
		}
		if d := rig.Distance(start.Links, rig.Get(c.space, c.U, 0).Links); d > 1e-12 {
			t.Fatalf("the links come back to within %v", d)
		}
	})
}

// The Jacobian is that of all near links at once, by finite differences.
func TestTheWorkOfTheFlowHoldsItsJacobian(t *testing.T) {
	const h = 1e-5
	for i, group := range rig.Groups()[:5] {
		c := newDefectCase(t, action.Gauge{Beta: 2, C1: -0.2 * float64(i%2)}, group, 2, 5, 3)
		start, theta := rig.Get(c.space, c.U, 0), c.coefficients(0.05)
		before := c.plainAction()
		logDet := c.Flow(theta, false)[0]
		logDet = c.plainAction() - before - logDet
		end, generators := rig.Get(c.space, c.U, 0), plain.Generators(group.N, group.Special)
		var links []int
		for site := range c.Near.Sites() {
			links = append(links, 2*start.Index(site), 2*start.Index(site)+1)
		}
		n := len(links) * len(generators)
		jacobian := mat.NewDense(n, n, nil)
		for column := range n {
			for sample, step := range []float64{h, -h} {
				nudged, link := start.Clone(), links[column/len(generators)]
				nudged.Links[link] = generators[column%len(generators)].Scale(complex(step, 0)).Exp().Mul(start.Links[link])
				rig.Put(c.space, c.U, sample, nudged)
			}
			c.Flow(theta, false)
			up, down := rig.Get(c.space, c.U, 0), rig.Get(c.space, c.U, 1)
			for row := range n {
				link := links[row/len(generators)]
				jacobian.Set(row, column, generators[row%len(generators)].Dot(up.Links[link].Sub(down.Links[link]).Mul(end.Links[link].Dagger()))/(2*h))
			}
		}
		if want, _ := mat.LogDet(jacobian); math.Abs(logDet-want) > 1e-6 || math.Abs(want) < 0.01 {
			t.Errorf("%v: log det is %v, not %v", group, logDet, want)
		}
	}
}
