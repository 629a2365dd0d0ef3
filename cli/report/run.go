package report

import (
	"path/filepath"
	"strconv"
	"strings"

	"latflow/measure"
	"latflow/measure/analysis"
)

// Run writes the report of a run into its folder.
func Run(r *Record) error {
	dir, err := filepath.Abs(r.Dir)
	if err != nil {
		return err
	}
	p := &page{title: filepath.Base(dir), table: r.Summary}
	c, err := newChains(r)
	if err != nil {
		return err
	}
	p.add("Results", append([]*figure{pulls(r.Summary), stages(r.Summary), c.errors(), c.unweighted(c.flowedEnergy())}, families(r.Summary)...)...)
	p.add("The chain", append(c.histories(), c.autocorrelation(), c.unweighted(c.charges()), c.logWeights())...)
	p.add("The model", append(training(r.Training), coefficients(r.Coefficients))...)
	p.add("Configurations", append(pictures(r.Pictures), eigenvalues(r.Angles, r.AngleWeights))...)
	return p.write(r.Dir)
}

func pulls(s *analysis.Summary) *figure {
	const most = 12 // names that fit along the axis
	f := &figure{name: "pulls", caption: "Reliable results against the exact values, in standard errors.",
		x: axis{label: "observable"}, y: axis{label: "(mean − exact) / error"}, levels: []level{{"", 0}}, curves: []curve{{style: points}}}
	add := func(name string, r *analysis.Result) {
		if pull := r.Pull(); pull != nil && len(f.x.names) < most {
			f.curves[0].addWithError(float64(len(f.x.names)), *pull, 1)
			f.x.names = append(f.x.names, name)
		}
	}
	add("log_z", s.LogZ)
	for _, o := range s.Observables {
		add(o.Name, &o.Result)
	}
	return f
}

func measuredAndExact() []curve {
	return []curve{{label: "measured", style: points}, {label: "exact", style: dashed}}
}

// addResult adds a point to each curve of measuredAndExact for which the result has one.
func (f *figure) addResult(x float64, r analysis.Result) {
	if r.Reliable() {
		f.curves[0].addWithError(x, *r.Mean, *r.Error)
	}
	if r.Exact != nil {
		f.curves[1].add(x, *r.Exact)
	}
}

func stages(s *analysis.Summary) *figure {
	f := &figure{name: "log_z_by_stage", caption: "The free energy on the way from the prior, where it is reliable.",
		x: axis{label: "β"}, y: axis{label: "log Z(β) / Z(prior)"}, curves: measuredAndExact()}
	for _, stage := range s.Stages {
		f.addResult(stage.Beta, stage.LogZ)
	}
	return f
}

// families draws each family of results that asks for a plot.
func families(s *analysis.Summary) (figures []*figure) {
	for _, family := range measure.Results() {
		p := family.Plot
		if p == nil {
			continue
		}
		f := &figure{name: p.Name, caption: p.Caption, x: axis{label: p.X, integers: true}, y: axis{label: p.Y, log: p.Logarithmic}, curves: measuredAndExact()}
		for _, o := range s.Observables {
			ending, member := strings.CutPrefix(o.Name, family.Name)
			if x, err := strconv.ParseFloat(ending, 64); member && err == nil {
				f.addResult(x, o.Result)
			}
		}
		figures = append(figures, f)
	}
	return figures
}
