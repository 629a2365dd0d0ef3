package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestAnyDataGiveWellFormedSVG(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(-3, 3), rapid.SampledFrom([]float64{0, 1, 1 + 1e-15, math.NaN(), math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 4).Draw(t, "points")
		c := curve{label: `</text><b a="&">`, style: style(rapid.IntRange(0, int(linePoints)).Draw(t, "style")),
			x: rapid.SliceOfN(number, n, n).Draw(t, "x"), y: rapid.SliceOfN(number, n, n).Draw(t, "y")}
		if rapid.Bool().Draw(t, "errors") {
			c.err = rapid.SliceOfN(rapid.Float64Range(0, 10), n, n).Draw(t, "err")
		}
		f := figure{curves: []curve{c}, x: axis{label: "<x>", log: rapid.Bool().Draw(t, "log x")}, y: axis{label: "y", log: rapid.Bool().Draw(t, "log y")}}
		svg, err := f.svg()
		if err != nil || bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("<b ")) {
			t.Fatalf("%v\n%s", err, svg)
		}
		for decoder := xml.NewDecoder(bytes.NewReader(svg)); !errors.Is(err, io.EOF); {
			if _, err = decoder.Token(); err != nil && !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
		}
	})
}

func TestHistogramIsAWeightedDensity(t *testing.T) {
	c := histogram([]float64{0, 0.4, 2, math.NaN(), 5}, []float64{1, 1, 6, 1, 1}, 0, 2, 4)
	if want := []float64{0.5, 0, 0, 1.5}; [4]float64(c.y) != [4]float64(want) || c.x[0] != 0.25 {
		t.Errorf("got %v at %v, want %v", c.y, c.x, want)
	}
}

func TestValuesStayTextInASpreadsheet(t *testing.T) {
	for value, want := range map[string]string{"-4": "-4", "=1+1": "'=1+1", "@a.lfm": "'@a.lfm", "[4,4]": "[4,4]"} {
		if got := asText(value); got != want {
			t.Errorf("%s became %s", value, got)
		}
	}
}
