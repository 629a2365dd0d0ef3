package table

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := New("index", "x")
		for i, x := range rapid.SliceOf(rapid.Float64()).Draw(t, "values") {
			want.Append(float64(i), x)
		}
		if got, err := Read(strings.NewReader(string(want.Text()))); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestResavedFiles(t *testing.T) {
	const clean = "index,plaquette\n30000000,0.1\n1,NaN\n"
	for _, text := range []string{clean, "\ufeff\"Index\", PLAQUETTE \r\n\r\n3E7, 0.10\r\n \r\n,\r\n1,nan"} {
		if table, err := Read(strings.NewReader(text)); err != nil || string(table.Text()) != clean {
			t.Errorf("%q: %v, %v", text, table, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"\n":                "empty",
		"a;b\n1;2\n":        "separated by commas",
		"0,1\n":             `line 1: "0" is not a column name`,
		"\xff\xfea\x00":     "UTF-8",
		",a\n":              "column 1 has no name",
		"a,A\n":             "twice",
		"a,b\n\n1,2\n3":     "line 4: 1 values",
		"a,b\n1,\"0,5\"\n":  `line 2: column b: "0,5" is not a number`,
		"a,b\n1,\"2\n3,4\n": "line 2",
	} {
		if _, err := Read(strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("\ufeffindex,Chain,q,polyakov\r\n0,0,1,2\n\n1,1,nan,1e300\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		clean := string(table.Text())
		if again, err := Read(strings.NewReader(clean)); err != nil || string(again.Text()) != clean {
			t.Fatalf("%q does not read back: %v", clean, err)
		}
	})
}
