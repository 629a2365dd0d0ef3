package loop_test

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"latflow/action/loop"
	"latflow/internal/testkit/plain"
)

func checkParse(t rapid.TB, a loop.Algebra, text string, want loop.Term) {
	t.Helper()
	if got, err := a.ParseTerm(text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q reads as %v with error %v, want %v", text, got, err, want)
	}
}

// Model files store these names.
func TestNamesAreStable(t *testing.T) {
	want := []string{
		"re(x y -x -y)",
		"re(x x y -x -x -y)",
		"re(x y x -y -x y -x -y)",
		"re(x y -x -y; x y -x -y @ 0 1)",
		"re(x y -x -y; x -y -x y @ -1 1)",
		"re(x y -x -y x y -x -y)",
		"re(x y -x -y; x y -x -y)",
		"re(x y -x -y; x -y -x y @ 0 1)",
	}
	for dims := 2; dims <= loop.MaxDims; dims++ {
		for i, w := range plain.ReferenceTerms(su(3, dims)) {
			if w.String() != want[i] {
				t.Errorf("W%d in %dD is %v, want %s", i, dims, w, want[i])
			}
		}
	}
}

func TestTextRoundTrips(t *testing.T) {
	for _, b := range []*loop.Basis{luscher(t, su(3, 2), 3), luscher(t, su(3, 4), 2)} {
		for _, term := range b.Terms {
			checkParse(t, b.Algebra, term.String(), term)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		a := su(3, rapid.IntRange(2, 4).Draw(t, "dims"))
		term := a.Symmetrize(drawLoops(t, a.Dims, 4, 6)...)
		checkParse(t, a, term.String(), term)
	})
}

func TestParseAcceptsOtherSpellings(t *testing.T) {
	a := su(3, 3)
	for _, text := range []string{" RE ( Z  x\t-Z -X )\r\n", "re(-y x y -x@3)", "re(z x y -x -y -z @ 1 -2 +3)"} {
		checkParse(t, a, text, a.Plaquette())
	}
}

var badTerms = map[string]string{
	"":                             `column 1: expected "re(" or "im(", but the text ends`,
	"tr(x y -x -y)":                `column 1: expected "re(" or "im(", not "tr"`,
	"im(x y -x -y)^3":              "odd",
	"re(x y -x -y)^0":              "column 15: expected a power from 1 to 64",
	"re(x y -x -y)^17":             "68 links, and the limit is 64",
	"re(x y -x -y) *":              `column 16: expected "re(" or "im("`,
	"re((x y -x -y)":               `column 15: expected ";" or ")"`,
	"re((((x y -x -y)^16)^64)^64)": "at least 4096 links",
	"re(x y -x -y) im(x y -x)^2":   "loop 2 is not closed",
	"im(x y -x -y; y x -y -x)^2":   "vanishes",
	"re()":                         "column 4: expected a step (x, -x, y, -y)",
	"re(x z -x -z)":                `column 6: expected a step (x, -x, y, -y), not "z"`,
	"re(x y -x -y":                 `column 13: expected ";" or ")"`,
	"re(x y -x -y) x":              "column 15: expected the end",
	"re(x y -x -y @)":              "column 15: expected a coordinate",
	"re(x y -x -y @ 99)":           "column 16: expected a coordinate from -64 to 64",
	"re(x y -x -y @ 0 0 1)":        `column 20: expected ";" or ")", not "1"`,
	"re(x y -x -y; x y -x)":        "loop 2 is not closed: it ends [0 1]",
	"re(x y -y -x)":                "loop 1 only retraces itself",
	"re(x y -x -y;x y -x -y@64)":   "spans 65 links, and the limit is 64",

	"re(" + strings.Repeat("x y -x -y ", 17) + ")": "68 links, and the limit is 64",
	strings.Repeat(" ", loop.MaxLength+1):          "1025 bytes, and the limit is 1024",
}

func TestParseRefuses(t *testing.T) {
	for text, want := range badTerms {
		_, err := su(3, 2).ParseTerm(text)
		refused(t, err, want)
	}
}

func FuzzParseTerm(f *testing.F) {
	for text := range badTerms {
		f.Add(text, uint8(0))
	}
	f.Add("re(x y -x -y; z t -z -t @ 1 0 -2 3)", uint8(2))
	f.Fuzz(func(t *testing.T, text string, dims uint8) {
		a := su(3, 2+int(dims%3))
		if term, err := a.ParseTerm(text); err == nil {
			checkParse(t, a, term.String(), term)
		}
	})
}
