package report

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"latflow/internal/phrase"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/measure/results"
)

// WriteText prints a line for each run, with the chief observables.
func (s Scans) WriteText(w io.Writer) error {
	names := slices.DeleteFunc(s.observables(), func(name string) bool { return !measure.TraitsOf(name).Chief })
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
	weighted := slices.ContainsFunc(s, func(scan *results.Scan) bool {
		return slices.ContainsFunc(scan.Points, func(p results.ScanPoint) bool { return p.Summary.ESS != nil })
	})
	line := func(value, method, ess, logZ string, rest ...string) {
		if weighted {
			rest = append([]string{ess, logZ}, rest...)
		}
		fmt.Fprintln(table, strings.Join(append([]string{value, method}, rest...), "\t"))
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
					cells = append(cells, cell(&o.Result), phrase.Optional("%.2f", o.TauInt))
				} else {
					cells = append(cells, "", "")
				}
			}
			line(p.Value, s.label(scan), phrase.Optional("%.3f", p.Summary.ESS), cell(p.Summary.LogZ), cells...)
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
					row = append(row, phrase.Optional("%v", x))
				}
			}
			z := cmp.Or(p.Summary.LogZ, new(analysis.Result))
			add(p.Summary.Acceptance, p.Summary.ESS, p.Summary.ESSError, z.Mean, z.Error, z.Exact)
			for _, name := range names {
				o := findOrEmpty(p.Summary, name)
				add(o.Mean, o.Error, o.Exact, o.TauInt)
			}
			rows = append(rows, row)
		}
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}
