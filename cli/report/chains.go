package report

import (
	"fmt"
	"math"
	"slices"

	"latflow/io/runfolder"
	"latflow/measure/analysis"
	"latflow/measure/stats"
	"latflow/run"
)

// chains draws what a run's history shows.
type chains struct {
	*run.Record
	// watched are the few observables that are drawn, and series their values.
	watched []string
	series  map[string]stats.Series
}

func newChains(r *run.Record) *chains {
	c := &chains{Record: r, series: map[string]stats.Series{}}
	for _, name := range []string{"plaquette", "trace", "phi2", "phi", "polyakov", "q"} {
		// The analysis has refused a history without chains.
		if series, _ := analysis.ByChain(r.Tables[runfolder.HistoryFile], name); series != nil {
			c.watched, c.series[name] = append(c.watched, name), series
		}
	}
	return c
}

func (c *chains) histories() (figures []*figure) {
	const shown, resolution = 3, 800
	for _, name := range c.watched {
		series := c.series[name]
		f := &figure{name: "history_" + name, caption: "The history of " + name + ".", x: axis{label: "step", integers: true}, y: axis{label: name, integers: name == "q"}}
		for _, values := range series[:min(len(series), shown)] {
			history := curve{y: values}
			for step := range values {
				history.x = append(history.x, float64(step))
			}
			f.curves = append(f.curves, thin(history, resolution))
		}
		if len(series) > 1 {
			f.caption = fmt.Sprintf("The history of %s in %d of the %d chains.", name, len(f.curves), len(series))
		}
		if steps := len(series[0]); steps > resolution {
			f.caption += fmt.Sprintf(" One step in %d is drawn.", (steps+resolution-1)/resolution)
		}
		if o := c.Summary.Observables.Find(name); o != nil && o.Exact != nil && c.Tables[runfolder.HistoryFile].Column("prior_"+name) == nil {
			f.levels = []level{{"exact mean", *o.Exact}}
		}
		figures = append(figures, f)
	}
	if q := c.flowedCharges(); len(q.x) > 0 {
		figures = append(figures, &figure{name: "history_q", caption: fmt.Sprintf("The topological charge at the flow time %.4g.", c.Summary.FlowTime),
			x: axis{label: "index", integers: true}, y: axis{label: "Q"}, curves: []curve{thin(q, resolution)}})
	}
	return figures
}

// flowedCharges gives Q at the flow time of the summary, against the index.
func (c *chains) flowedCharges() curve {
	charges := curve{style: points}
	if table := c.Tables[runfolder.WilsonFlowFile]; table.Len() > 0 {
		index, t := table.Column("index"), table.Column("t")
		for i, q := range table.Column("q") {
			if t[i] == c.Summary.FlowTime {
				charges.add(index[i], q)
			}
		}
	}
	return charges
}

func (c *chains) autocorrelation() *figure {
	f := &figure{name: "autocorrelation", caption: "The autocorrelation function, over all chains.",
		x: axis{label: "lag / steps", integers: true}, y: axis{label: "ρ"}, levels: []level{{"", 0}}}
	lags := 12
	for _, name := range c.watched {
		lags = max(lags, 3*stats.Mean(c.series[name]).Window/2)
	}
	for _, name := range c.watched {
		rho := curve{label: name, y: stats.Autocorrelation(c.series[name], min(lags, len(c.series[name][0])/2))}
		for lag := range rho.y {
			rho.x = append(rho.x, float64(lag))
		}
		f.curves = append(f.curves, thin(rho, 400))
	}
	return f
}

// errors shows whether the error falls like the root of the count. One that does not has yet to see a slow mode.
func (c *chains) errors() *figure {
	f := &figure{name: "error_against_count", x: axis{label: "samples", log: true}, y: axis{log: true}}
	if len(c.watched) == 0 {
		return f
	}
	name := c.watched[0]
	series := c.series[name]
	measured, ideal := curve{label: "Γ-method", style: points}, curve{label: "1 / √samples", style: dashed}
	for steps := len(series[0]); steps >= 16; steps /= 2 {
		var start stats.Series
		for _, chain := range series {
			start = append(start, chain[:min(steps, len(chain))])
		}
		measured.add(float64(start.Len()), stats.Mean(start).Error)
		ideal.add(float64(start.Len()), measured.y[0]*math.Sqrt(measured.x[0]/float64(start.Len())))
	}
	f.caption, f.y.label, f.curves = "The error of the plain mean of "+name+" from the first samples.", "error of "+name, []curve{measured, ideal}
	return f
}

func finiteRange(values []float64) (lo, hi float64) {
	lo, hi = math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if math.Abs(x) < math.MaxFloat64 {
			lo, hi = min(lo, x), max(hi, x)
		}
	}
	return lo, hi
}

func (c *chains) charges() *figure {
	f := &figure{name: "histogram_q", caption: "The distribution of the topological charge.", x: axis{label: "Q", integers: true}, y: axis{label: "density"}}
	values, perUnit := c.Tables[runfolder.HistoryFile].Column("q"), 1.0
	if values == nil {
		values, perUnit = c.flowedCharges().y, 4 // the clover charge is not quite whole
	}
	if lo, hi := finiteRange(values); lo <= hi {
		if hi-lo > 30 {
			perUnit = 1 / math.Ceil((hi-lo)/60)
		}
		lo, hi = math.Round(lo*perUnit)-1.5, math.Round(hi*perUnit)+1.5
		f.curves = []curve{histogram(values, nil, lo/perUnit, hi/perUnit, int(hi-lo))}
	}
	return f
}

func (c *chains) logWeights() *figure {
	f := &figure{name: "histogram_log_weight", caption: "The log weights of the proposals. A long tail to the right spoils the estimates.",
		x: axis{label: "log w"}, y: axis{label: "density"}}
	values := slices.Clone(c.Tables[runfolder.HistoryFile].Column("log_weight"))
	if z := c.Summary.LogZ; z != nil && z.Mean != nil {
		f.x.label = "log w − log Z"
		for i := range values {
			values[i] -= *z.Mean
		}
	}
	if lo, hi := finiteRange(values); lo < hi {
		f.curves = []curve{histogram(values, nil, lo, hi, min(50, 5+len(values)/30))}
	}
	return f
}
