package analysis

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func render(t rapid.TB, v interface{ WriteText(io.Writer) error }) string {
	t.Helper()
	var b strings.Builder
	if err := v.WriteText(&b); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(b.String()) {
		if utf8.RuneCountInString(line) > pageWidth+1 {
			t.Fatalf("too wide: %s", line)
		}
	}
	return b.String()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	t.Log("\n" + text)
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("the text lacks %q", part)
		}
	}
}

func TestWithError(t *testing.T) {
	for want, x := range map[string][2]float64{
		"0.42241(31)": {0.422413, 0.000312}, "12.3(1.2)": {12.34, 1.23}, "-123(12)": {-123.4, 12.3}, "0.500(10)": {0.5, 0.00996},
		"3.21(45)e-05": {3.21e-5, 4.5e-6}, "1.235(12)e+05": {123456, 1234}, "0.000(25)": {0, 0.025}, "1(0)": {1, 0},
	} {
		if got := withError(x[0], x[1]); got != want {
			t.Errorf("%v: %s, want %s", x, got, want)
		}
	}
}

func TestSummaryText(t *testing.T) {
	history, f := flowRun(1, 4000, 0.5)
	f.Exact["polyakov_chi"] = 0.1
	s := analyze(t, history, nil, f)
	p := s.Observables[0]
	contains(t, render(t, s), "on 8x16", "ESS 0.7", "observable mean tau_int reweighted exact pull",
		"plaquette "+p.String(), p.Reweighted.String()+" 0.5 ", "errors from the exact value; exact 0.1", "log_z "+s.LogZ.String())
}
