package report

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"

	"latflow/io/atomicfile"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/measure/results"
	"latflow/params"
)

// Scans are scans over one key, which are shown together.
type Scans []*results.Scan

// MarshalJSON writes one scan as itself, and several as a list.
func (s Scans) MarshalJSON() ([]byte, error) {
	if len(s) == 1 {
		return json.Marshal(s[0])
	}
	return json.Marshal([]*results.Scan(s))
}

// observables lists what any run has measured.
func (s Scans) observables() (names []string) {
	for _, scan := range s {
		for _, p := range scan.Points {
			for _, o := range p.Summary.Observables {
				if !slices.Contains(names, o.Name) {
					names = append(names, o.Name)
				}
			}
		}
	}
	return names
}

func findOrEmpty(s *analysis.Summary, name string) *analysis.Observable {
	return cmp.Or(s.Observables.Find(name), new(analysis.Observable))
}

// label tells a scan from the others.
func (s Scans) label(scan *results.Scan) string {
	method := func(scan *results.Scan) string { return scan.Points[0].Summary.Method }
	if scan.Key == "sample.method" || slices.ContainsFunc(s, func(other *results.Scan) bool { return other != scan && method(other) == method(scan) }) {
		return filepath.Base(scan.Dir)
	}
	return method(scan)
}

// abscissa places the values on an axis: numbers as they are, lattices by their volume, and others in order.
func (s Scans) abscissa() (axis, func(results.ScanPoint) float64) {
	x := axis{label: s[0].Key}
	if x.label == "lattice.size" {
		return axis{label: "sites", log: true}, func(p results.ScanPoint) float64 { return float64(params.Lattice{Size: p.Summary.Size}.Volume()) }
	}
	var values []string
	numeric := true
	for _, scan := range s {
		for _, p := range scan.Points {
			_, err := strconv.ParseFloat(p.Value, 64)
			numeric = numeric && err == nil
			if !slices.Contains(values, p.Value) {
				values = append(values, p.Value)
			}
		}
	}
	if !numeric {
		x.names = values
		return x, func(p results.ScanPoint) float64 { return float64(slices.Index(values, p.Value)) }
	}
	if x.label == "theory.beta" {
		x.label = "β"
	}
	return x, func(p results.ScanPoint) float64 {
		value, _ := strconv.ParseFloat(p.Value, 64)
		return value
	}
}

// figure plots one number of each run, with its error if it has one.
func (s Scans) figure(name, caption string, y axis, how style, of func(*analysis.Summary) (value, err *float64)) *figure {
	x, position := s.abscissa()
	f := &figure{name: name, caption: caption, x: x, y: y}
	for _, scan := range s {
		c := curve{label: s.label(scan), style: how}
		for _, p := range scan.Points {
			if value, err := of(p.Summary); value != nil {
				c.addWithError(position(p), *value, *cmp.Or(err, new(0.0)))
			}
		}
		if !slices.ContainsFunc(c.err, func(e float64) bool { return e > 0 }) {
			c.err = nil
		}
		f.curves = append(f.curves, c)
	}
	return f
}

// Write puts the table and the report into a folder.
func (s Scans) Write(dir string) error {
	p := &page{title: "Scan over " + s[0].Key, table: s}
	if len(s) == 1 && s[0].Dir == dir {
		for _, point := range s[0].Points {
			p.links = append(p.links, link{point.Value, "./" + url.PathEscape(point.Folder) + "/" + File})
		}
	}
	p.add("Quality",
		s.figure("ess", "The effective sample size. A point without an error bar is unreliable.", axis{label: "ESS"}, linePoints,
			func(r *analysis.Summary) (_, _ *float64) { return r.ESS, r.ESSError }),
		s.figure("acceptance", "The fraction of proposals that are accepted.", axis{label: "acceptance"}, linePoints,
			func(r *analysis.Summary) (_, _ *float64) { return r.Acceptance, nil }))
	var means, times []*figure
	for _, name := range s.observables() {
		if measure.TraitsOf(name).Minor {
			continue
		}
		f := s.figure(name, "The reliable estimates of "+name+".", axis{label: name}, points, func(r *analysis.Summary) (_, _ *float64) {
			if o := findOrEmpty(r, name); o.Reliable() {
				return o.Mean, o.Error
			}
			return nil, nil
		})
		exact := s[:1].figure("", "", axis{}, dashed, func(r *analysis.Summary) (_, _ *float64) { return findOrEmpty(r, name).Exact, nil }).curves[0]
		exact.label = "exact"
		f.curves, means = append(f.curves, exact), append(means, f)
		times = append(times, s.figure("tau_"+name, "The integrated autocorrelation time of "+name+". Where the estimate is unreliable, it is a lower bound.",
			axis{label: "τ_int(" + name + ") / steps", log: true}, linePoints,
			func(r *analysis.Summary) (_, _ *float64) { return findOrEmpty(r, name).TauInt, nil }))
	}
	p.add("Observables", means...)
	p.add("Autocorrelation", times...)
	if err := p.write(dir); err != nil {
		return err
	}
	table, err := s.csv()
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(dir, runfolder.ScanTable), table)
}
