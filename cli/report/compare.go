package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"latflow/io/table"
	"latflow/measure/analysis"
)

// detailed reports whether an observable gets plots of its own. The entries of a two-point function are too many.
func detailed(name string) bool {
	return !strings.HasPrefix(name, "corr_") && !strings.HasPrefix(name, "m_eff_") && name != "exp_minus_delta_h"
}

// Comparison writes the report of a comparison into a folder. Each run has its train.csv, or nil.
func Comparison(dir string, c *analysis.Comparison, training []*table.Table) error {
	cost := &figure{name: "cost", caption: "Core-seconds per independent sample, without training. For an unreliable estimate this is a lower bound.",
		x: axis{label: "observable"}, y: axis{label: "cost / core-seconds", log: true}}
	learning := &figure{name: "training", caption: "The variance of the log weights during training.",
		x: axis{label: "training time / s"}, y: axis{label: "Var log w", log: true}}
	runs, place := axis{label: "run"}, map[string]int{}
	for i, r := range c.Runs {
		label := fmt.Sprint(i+1, ": ", r.Method)
		runs.names, place[r.Name] = append(runs.names, label), i
		cost.curves = append(cost.curves, curve{label: label, style: points})
		progress := curve{label: fmt.Sprint(i+1, ": ", filepath.Base(r.Name))}
		if t := training[i]; t.Len() > 0 && t.Column("log_weight_variance") != nil {
			progress.x, progress.y = t.Column("seconds"), t.Column("log_weight_variance")
		}
		learning.curves = append(learning.curves, thin(progress, 600))
	}
	var means []*figure
	for _, o := range c.Observables {
		if !detailed(o.Name) {
			continue
		}
		f := &figure{name: "mean_" + o.Name, caption: "The reliable estimates of " + o.Name + ".", x: runs, y: axis{label: o.Name}, curves: []curve{{style: points}}}
		for _, e := range o.Entries {
			if e.Cost != nil {
				cost.curves[place[e.Run]].add(float64(len(cost.x.names)), *e.Cost)
			}
			if e.Mean != nil && e.Error != nil {
				f.curves[0].addWithError(float64(place[e.Run]), *e.Mean, *e.Error)
			}
			if e.Exact != nil {
				f.levels = []level{{"exact", *e.Exact}}
			}
		}
		cost.x.names, means = append(cost.x.names, o.Name), append(means, f)
	}
	p := &page{title: "Comparison of runs", table: c}
	p.add("Cost", cost, learning)
	p.add("Agreement", means...)
	return p.write(dir)
}
