package report

import (
	"fmt"
	"path/filepath"

	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/analysis"
)

// Comparison writes the report of a comparison into a folder. Each run has its train.csv, or nil.
func Comparison(dir string, c *analysis.Comparison, training []*table.Table) error {
	cost := &figure{name: "cost", caption: "Core-seconds per independent sample, without training. For an unreliable estimate this is a lower bound.",
		x: axis{label: "observable"}, y: axis{label: "cost / core-seconds", log: true}}
	learning := varianceInTraining("training")
	runs, place := axis{label: "run"}, map[string]int{}
	for i, r := range c.Runs {
		label := fmt.Sprint(i+1, ": ", r.Method)
		runs.names, place[r.Name] = append(runs.names, label), i
		cost.curves = append(cost.curves, curve{label: label, style: points})
		learning.curves = append(learning.curves, progress(training[i], logWeightVariance, fmt.Sprint(i+1, ": ", filepath.Base(r.Name))))
	}
	var means []*figure
	for _, o := range c.Observables {
		if measure.TraitsOf(o.Name).Minor {
			continue
		}
		f := &figure{name: "mean_" + o.Name, caption: "The reliable estimates of " + o.Name + ".", x: runs, y: axis{label: o.Name}, curves: []curve{{style: points}}}
		for _, e := range o.Entries {
			if e.Cost != nil {
				cost.curves[place[e.Run]].add(float64(len(cost.x.names)), *e.Cost)
			}
			if e.Reliable() {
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
