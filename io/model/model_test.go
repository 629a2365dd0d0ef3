package model

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func example(parameters []float64) *File {
	return &File{Theory{Kind: "gauge", Dimensions: 2, Group: "SU(3)", Beta: 6}, Training{Method: "adam", Size: []int{4, 4}, Seconds: 1.5, Cores: 2},
		Flow{Kind: "luscher", Parameters: parameters, Terms: []Term{{`re(x y -x -y) "<'''`, parameters}}}}
}

func TestFileSurvivesEditors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := example(rapid.SliceOfN(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64), 1, 40).Draw(t, "parameters"))
		text, err := want.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		for _, saved := range [][]byte{text, bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")), slices.Concat([]byte("\ufeff"), text, []byte("\n\n"))} {
			if got, err := Unmarshal(saved); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v and %v from\n%s", got, err, saved)
			}
		}
	})
}

func TestDamageIsNamed(t *testing.T) {
	text, err := example([]float64{0.25, -3}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	for cause, damaged := range map[string][]byte{
		"checksum does not match": bytes.Replace(text, []byte("0.25"), []byte("0.26"), 1),
		"damaged":                 text[:len(text)-10],
		"not a latflow model":     []byte("seed = 1\n[lattice]\n"),
		"upgrade latflow":         bytes.Replace(text, []byte("format = 1"), []byte("format = 2"), 1),
	} {
		if _, err := Unmarshal(damaged); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// The checksum is made to hold, so that the fuzzer gets past it.
func FuzzUnmarshal(f *testing.F) {
	text, _ := example([]float64{1}).Marshal()
	_, body, _ := bytes.Cut(text, []byte("\n["))
	f.Add(append([]byte("\n["), body...))
	f.Fuzz(func(t *testing.T, body []byte) {
		file, err := Unmarshal(slices.Concat([]byte("format = 1\nchecksum = \""+checksum(body)+"\"\n"), body))
		if err != nil {
			return
		}
		if again, err := file.Marshal(); err != nil {
			t.Fatal(err)
		} else if _, err := Unmarshal(again); err != nil {
			t.Fatal(err)
		}
	})
}
