package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"

	"latflow/flow"
	"latflow/io/table"
)

const logWeightVariance = "log_weight_variance" // a column of train.csv

func inTraining(name, caption string, y axis) *figure {
	return &figure{name: name, caption: caption, x: axis{label: "training time / s"}, y: y}
}

func varianceInTraining(name string) *figure {
	return inTraining(name, "The variance of the log weights during training.", axis{label: "Var log w", log: true})
}

// progress is a column of train.csv against the time. It is empty if either is missing.
func progress(t *table.Table, column, label string) curve {
	const fewIterations = 40 // whose marks do not yet hide the line
	if t.Len() == 0 || t.Column(column) == nil {
		return curve{}
	}
	c := curve{label: label, x: t.Column("seconds"), y: t.Column(column)}
	if t.Len() <= fewIterations {
		c.style = linePoints
	}
	return c.thinned()
}

func training(t *table.Table) []*figure {
	return []*figure{
		varianceInTraining("training_" + logWeightVariance).with(progress(t, logWeightVariance, "")),
		inTraining("training_ess", "The effective sample size during training.", axis{label: "ESS"}).with(progress(t, "ess", "")),
		inTraining("training_loss", "What training minimises. Each method has its own loss.", axis{label: "loss"}).with(progress(t, "loss", "")),
	}
}

func coefficients(terms []flow.Coefficient) *figure {
	f := &figure{name: "coefficients", caption: "The largest coefficients of the flow's action. latflow inspect lists them all.",
		x: axis{label: "t"}, y: axis{label: "c(t)"}}
	const shown = 6 // more would crowd the legend
	for _, term := range terms[:min(len(terms), shown)] {
		c := curve{label: term.Term, y: term.Values}
		for i := range c.y {
			c.x = append(c.x, float64(i)/float64(len(c.y)-1))
		}
		f.curves = append(f.curves, c)
	}
	return f
}

// A grid is a picture, by row.
type grid [][]float64

func (g grid) Dims() (columns, rows int) { return len(g[0]), len(g) }
func (g grid) Z(column, row int) float64 { return g[row][column] }
func (g grid) X(column int) float64      { return float64(column) }
func (g grid) Y(row int) float64         { return float64(row) }

func pictures(list []Picture) (figures []*figure) {
	for i, picture := range list {
		largest := max(floats.Norm(slices.Concat(picture.Values...), math.Inf(1)), math.SmallestNonzeroFloat32)
		colours := moreland.SmoothBlueRed()
		colours.SetMax(1)
		const shades = 63 // odd, so that one is neutral
		heat := plotter.NewHeatMap(grid(picture.Values), colours.Palette(shades))
		heat.Min, heat.Max, heat.Rasterized = -largest, largest, false
		figures = append(figures, &figure{name: fmt.Sprint("phi_", i), picture: heat, x: axis{label: "x", integers: true}, y: axis{label: "y", integers: true},
			caption: fmt.Sprintf("%s. φ runs from %.2g (blue) to %.2g (red).", picture.Name, -largest, largest)})
	}
	return figures
}

func eigenvalues(angles, weights []float64) *figure {
	f := &figure{name: "eigenvalues", caption: "The density of the eigenvalues' angles, from fresh samples of the flow.",
		x: axis{label: "angle θ"}, y: axis{label: "density"}}
	if len(angles) > 0 {
		own, target := histogram(angles, nil, -math.Pi, math.Pi, mostBins), histogram(angles, weights, -math.Pi, math.Pi, mostBins)
		own.label, target.label, target.style = "flow", "reweighted to the target", line
		f.curves = []curve{own, target}
	}
	return f
}
