package report

import (
	"fmt"
	"math"
	"path/filepath"

	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/analysis"
	"latflow/run"
)

// Run writes the report of a run into its folder.
func Run(r *run.Record) error {
	dir, err := filepath.Abs(r.Dir)
	if err != nil {
		return err
	}
	p := &page{title: filepath.Base(dir), table: r.Summary}
	c := newChains(r)
	p.add("Results", pulls(r.Summary), stages(r.Summary), c.errors(), c.unweighted(wilsonFlow(r.Tables[runfolder.WilsonFlowFile])), correlator(r.Summary))
	p.add("The chain", append(c.histories(), c.autocorrelation(), c.unweighted(c.charges()), c.logWeights())...)
	p.add("The model", append(training(r.Training), coefficients(r.Coefficients))...)
	p.add("Configurations", append(pictures(r.Pictures), eigenvalues(r.Angles, r.AngleWeights))...)
	return p.write(r.Dir)
}

func pulls(s *analysis.Summary) *figure {
	const most = 12
	f := &figure{name: "pulls", caption: "Reliable results against the exact values, in standard errors.",
		y: axis{label: "(mean − exact) / error"}, levels: []level{{"", 0}}, curves: []curve{{style: points}}}
	add := func(name string, r *analysis.Result) {
		if r != nil && r.Mean != nil && r.Exact != nil && r.Error != nil && *r.Error > 0 && len(f.x.names) < most {
			f.curves[0].addWithError(float64(len(f.x.names)), (*r.Mean-*r.Exact) / *r.Error, 1)
			f.x.names = append(f.x.names, name)
		}
	}
	add("log_z", s.LogZ)
	for _, o := range s.Observables {
		add(o.Name, &o.Result)
	}
	f.x.label = "observable"
	return f
}

func stages(s *analysis.Summary) *figure {
	measured, exact := curve{label: "measured", style: points}, curve{label: "exact", style: dashed}
	for _, stage := range s.Stages {
		if z := stage.LogZ; z.Mean != nil && z.Error != nil {
			measured.addWithError(stage.Beta, *z.Mean, *z.Error)
		}
		if stage.LogZ.Exact != nil {
			exact.add(stage.Beta, *stage.LogZ.Exact)
		}
	}
	return &figure{name: "log_z_by_stage", caption: "The free energy on the way from the prior, where it is reliable.",
		x: axis{label: "β"}, y: axis{label: "log Z(β) / Z(prior)"}, curves: []curve{measured, exact}}
}

// unweighted says so of a figure, if the run's configurations have weights.
func (c *chains) unweighted(f *figure) *figure {
	if c.Summary.Prior != nil {
		f.caption += " The weights are left out, so this is not quite the target's."
	}
	return f
}

func wilsonFlow(table *table.Table) *figure {
	f := &figure{name: "wilson_flow", caption: "The clover energy along the Wilson flow, averaged over all configurations.",
		x: axis{label: "flow time t / a²"}, y: axis{label: "t² E"}, curves: []curve{{}}}
	if table.Len() == 0 {
		return f
	}
	var sums, counts []float64
	times, step := table.Column("t"), 0
	for i, energy := range table.Column("energy") {
		if step++; times[i] == 0 || i == 0 {
			step = 0
		}
		if step == len(sums) {
			sums, counts, f.curves[0].x = append(sums, 0), append(counts, 0), append(f.curves[0].x, times[i])
		}
		sums[step] += times[i] * times[i] * energy
		counts[step]++
	}
	for i := 0; i < len(sums) && counts[i] == counts[0]; i++ { // up to the last time that all reach
		f.curves[0].y = append(f.curves[0].y, sums[i]/counts[i])
	}
	f.curves[0].x = f.curves[0].x[:len(f.curves[0].y)]
	return f
}

func correlator(s *analysis.Summary) *figure {
	measured, exact := curve{label: "measured", style: points}, curve{label: "exact", style: dashed}
	for t := 0; s.Observables.Find(fmt.Sprint("corr_", t)) != nil; t++ {
		o := s.Observables.Find(fmt.Sprint("corr_", t))
		if o.Mean != nil && o.Error != nil {
			measured.addWithError(float64(t), *o.Mean, *o.Error)
		}
		if o.Exact != nil {
			exact.add(float64(t), *o.Exact)
		}
	}
	return &figure{name: "correlator", caption: "The two-point function at zero momentum, where it is reliable.",
		x: axis{label: "time separation t", integers: true}, y: axis{label: "C(t)", log: true}, curves: []curve{measured, exact}}
}

// thin keeps at most the given number of evenly spaced points.
func thin(c curve, most int) curve {
	kept := curve{label: c.label, style: c.style}
	for i := 0; i < len(c.x); i += (len(c.x) + most - 1) / most {
		kept.add(c.x[i], c.y[i])
	}
	return kept
}

func training(table *table.Table) (figures []*figure) {
	if table.Len() == 0 {
		return nil
	}
	for _, column := range []struct {
		name, caption string
		y             axis
	}{
		{"log_weight_variance", "The variance of the log weights during training.", axis{label: "Var log w", log: true}},
		{"ess", "The effective sample size during training.", axis{label: "ESS"}},
		{"loss", "What training minimises. Each method has its own loss.", axis{label: "loss"}},
	} {
		c := curve{x: table.Column("seconds"), y: table.Column(column.name)}
		if table.Len() <= 40 {
			c.style = linePoints
		}
		if c.x != nil && c.y != nil {
			figures = append(figures, &figure{name: "training_" + column.name, caption: column.caption,
				x: axis{label: "training time / s"}, y: column.y, curves: []curve{thin(c, 600)}})
		}
	}
	return figures
}

func coefficients(terms []run.Coefficient) *figure {
	f := &figure{name: "coefficients", caption: "The largest coefficients of the flow's action. latflow inspect lists them all.",
		x: axis{label: "flow time t"}, y: axis{label: "c(t)"}}
	for _, term := range terms[:min(len(terms), 6)] {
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

func pictures(list []run.Picture) (figures []*figure) {
	for i, picture := range list {
		largest := math.SmallestNonzeroFloat32
		for _, row := range picture.Values {
			for _, phi := range row {
				largest = max(largest, math.Abs(phi))
			}
		}
		colours := moreland.SmoothBlueRed()
		colours.SetMax(1)
		heat := plotter.NewHeatMap(grid(picture.Values), colours.Palette(63))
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
		const bins = 60
		own, target := histogram(angles, nil, -math.Pi, math.Pi, bins), histogram(angles, weights, -math.Pi, math.Pi, bins)
		own.label, target.label, target.style = "flow", "reweighted to the target", line
		f.curves = []curve{own, target}
	}
	return f
}
