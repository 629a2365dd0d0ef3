package report

import (
	"html"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/analysis"
)

// markup is a user's text that would change a page if it were not escaped.
const markup = `<b id="mine">&`

// A column gives the value of a row from a Gaussian number of its own.
type column struct {
	name  string
	value func(noise float64) float64
}

func around(name string, mean, spread float64) column {
	return column{name, func(noise float64) float64 { return mean + spread*noise }}
}

func charge() column { return column{"q", math.Round} }

// newRecord is the run of so many independent steps in two chains, in a folder of its own. Its summary is still to be made.
func newRecord(t *testing.T, steps int, columns ...column) *Record {
	names := []string{table.Index, table.Chain}
	for _, c := range columns {
		names = append(names, c.name)
	}
	history, random := table.New(names...), rand.New(rand.NewPCG(1, 2))
	for index := range 2 * steps {
		row := []float64{float64(index), float64(index % 2)}
		for _, c := range columns {
			row = append(row, c.value(random.NormFloat64()))
		}
		history.Append(row...)
	}
	return &Record{Dir: t.TempDir(), Tables: runfolder.Tables{runfolder.HistoryFile: history}}
}

func analyzed(t *testing.T, r *Record, facts runfolder.Facts) *Record {
	t.Helper()
	var err error
	if r.Summary, err = analysis.Analyze(r.Tables, facts, analysis.Choices{}); err != nil {
		t.Fatal(err)
	}
	return r
}

func gaugeFacts(method string) runfolder.Facts {
	return runfolder.Facts{Method: method, Theory: "U(1) " + markup, Group: "U(1)", Size: []int{4, 8}, Ranks: 1, Threads: 1,
		Seconds: runfolder.Seconds{Sample: 10}, Thermalization: runfolder.Thermalization{Steps: 100, Checked: true},
		Exact: map[string]float64{"plaquette": 0.5}}
}

func gaugeRecord(t *testing.T, facts runfolder.Facts) *Record {
	return analyzed(t, newRecord(t, 500, around("plaquette", 0.5, 0.01), charge()), facts)
}

func trainingTable(iterations int) *table.Table {
	training := table.New("seconds", "log_weight_variance", "ess", "loss")
	for i := range iterations {
		variance := 1 / float64(1+i)
		training.Append(float64(i), variance, math.Exp(-variance), -float64(i))
	}
	return training
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// shownPage returns a folder's report as a reader sees it. It must show the named plots in order, each the same
// as its file, and no markup of a user's.
func shownPage(t *testing.T, dir string, plots ...string) string {
	t.Helper()
	page := readText(t, dir, runfolder.ReportFile)
	var shown []string
	for _, figure := range regexp.MustCompile(`(?s)<figure>\n(.*?)\n<figcaption>.*?href="plots/(.*?)\.svg"`).FindAllStringSubmatch(page, -1) {
		shown = append(shown, figure[2])
		if readText(t, dir, plotsDir, figure[2]+".svg") != plotStart+figure[1] {
			t.Errorf("the file of %s is not the plot in the page", figure[2])
		}
	}
	if !slices.Equal(shown, plots) {
		t.Errorf("the page shows %q, want %q", shown, plots)
	}
	if regexp.MustCompile(`<b\b`).MatchString(page) {
		t.Error("a user's text became markup")
	}
	return html.UnescapeString(page)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing", part)
		}
	}
}

func wantCurve(t *testing.T, c curve, x, y []float64) {
	t.Helper()
	near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-12*max(1, math.Abs(b)) }
	if !slices.EqualFunc(c.x, x, near) || !slices.EqualFunc(c.y, y, near) {
		t.Errorf("the curve %q is %v at %v, want %v at %v", c.label, c.y, c.x, y, x)
	}
}
