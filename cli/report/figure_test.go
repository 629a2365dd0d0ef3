package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"testing"

	"gonum.org/v1/plot/vg/draw"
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

func TestTheLegendHasRoomOfItsOwn(t *testing.T) {
	const width = 300
	var l legend
	for _, label := range []string{"heatbath", "", "exact", "a run with a name that is rather long", "another that has a long one"} {
		l.add(label)
	}
	height := l.arrange(width)
	if len(l) != 4 || l[1].at.Y != l[0].at.Y || l[3].at.Y == l[0].at.Y {
		t.Fatalf("%d entries, or not in rows", len(l))
	}
	for i, entry := range l {
		size := entry.Rectangle(draw.Canvas{}).Size()
		end := entry.at.Add(size)
		if end.X > width || end.Y > height || i+1 < len(l) && l[i+1].at.X < end.X && l[i+1].at.Y < end.Y {
			t.Errorf("entry %d, from %v to %v, has no room", i, entry.at, end)
		}
	}
}
