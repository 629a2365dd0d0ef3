package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"strings"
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

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis
		lo, hi float64
		want   string
	}{
		{axis{}, -0.35, 0.35, "-0.3 -0.2 -0.1 0 0.1 0.2 0.3"},
		{axis{}, 0, 29, "0 5 10 15 20 25"},
		{axis{integers: true}, -1.2, 1.2, "-1 0 1"},
		{axis{names: []string{"a", "b"}}, -0.5, 1.5, "a b"},
		{axis{log: true}, 1, 3, "1 1.5 2 2.5 3"},
		{axis{log: true}, 1, 10, "1 2 5 10"},
		{axis{log: true}, 0.0015, 0.009, "0.002 0.005"},
		{axis{log: true}, 1e-4, 1e4, "0.0001 0.01 1 100 10000"},
	} {
		var labels []string
		for _, tick := range c.Ticks(c.lo, c.hi) {
			if tick.Label != "" && tick.Value >= c.lo && tick.Value <= c.hi {
				labels = append(labels, tick.Label)
			}
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("from %g to %g the labels are %s, want %s", c.lo, c.hi, got, c.want)
		}
	}
}
