package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"latflow/measure/analysis"
	"latflow/run"
)

func number(format string, x *float64) string {
	if x == nil {
		return ""
	}
	return fmt.Sprintf(format, *x)
}

// WriteText prints a line for each run, with the chief observables.
func (s Scans) WriteText(w io.Writer) error {
	names := slices.DeleteFunc(s.observables(), func(name string) bool {
		return !slices.Contains([]string{"plaquette", "q2", "t0", "phi2", "chi2", "trace"}, name)
	})
	table, doubtful := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns), false
	cell := func(r *analysis.Result) string {
		if r == nil {
			return ""
		} else if r.Error != nil {
			return r.String()
		}
		doubtful = true
		return r.String() + "?"
	}
	weighted := slices.ContainsFunc(s, func(scan *run.Scan) bool {
		return slices.ContainsFunc(scan.Points, func(p run.ScanPoint) bool { return p.Summary.ESS != nil })
	})
	line := func(value, method, ess, logZ string, rest ...string) {
		if cells := []string{value, method}; weighted {
			fmt.Fprintln(table, strings.Join(slices.Concat(cells, []string{ess, logZ}, rest), "\t"))
		} else {
			fmt.Fprintln(table, strings.Join(append(cells, rest...), "\t"))
		}
	}
	var header []string
	for _, name := range names {
		header = append(header, name, "tau_int")
	}
	line(s[0].Key, "scan", "ESS", "log_z", header...)
	for _, scan := range s {
		for _, p := range scan.Points {
			var cells []string
			for _, name := range names {
				if o := p.Summary.Observables.Find(name); o != nil {
					cells = append(cells, cell(&o.Result), number("%.2f", o.TauInt))
				} else {
					cells = append(cells, "", "")
				}
			}
			line(p.Value, s.label(scan), number("%.3f", p.Summary.ESS), cell(p.Summary.LogZ), cells...)
		}
	}
	if doubtful {
		fmt.Fprintln(table, "\n? unreliable; the run's own summary says why")
	}
	return table.Flush()
}

// asText keeps a spreadsheet from taking a user's text for a formula.
func asText(value string) string {
	if _, err := strconv.ParseFloat(value, 64); err != nil && strings.IndexAny(value, "=+-@\t\r") == 0 {
		return "'" + value
	}
	return value
}

// csv has every observable. An unreliable one has an empty error.
func (s Scans) csv() ([]byte, error) {
	names := s.observables()
	rows := [][]string{{s[0].Key, "scan", "samples", "acceptance", "ess", "ess_error", "log_z", "log_z_error", "log_z_exact"}}
	for _, name := range names {
		rows[0] = append(rows[0], name, name+"_error", name+"_exact", name+"_tau_int")
	}
	for _, scan := range s {
		for _, p := range scan.Points {
			row := []string{asText(p.Value), asText(s.label(scan)), strconv.Itoa(p.Summary.Samples)}
			add := func(numbers ...*float64) {
				for _, x := range numbers {
					row = append(row, number("%v", x))
				}
			}
			var z analysis.Result
			if p.Summary.LogZ != nil {
				z = *p.Summary.LogZ
			}
			add(p.Summary.Acceptance, p.Summary.ESS, p.Summary.ESSError, z.Mean, z.Error, z.Exact)
			for _, name := range names {
				o := p.Summary.Observables.Find(name)
				if o == nil {
					o = new(analysis.Observable)
				}
				add(o.Mean, o.Error, o.Exact, o.TauInt)
			}
			rows = append(rows, row)
		}
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}
