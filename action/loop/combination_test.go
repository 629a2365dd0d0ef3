package loop_test

import (
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"latflow/action/loop"
	"latflow/internal/testkit/plain"
)

func parse(t *testing.T, a loop.Algebra, text string) loop.Term {
	t.Helper()
	term, err := a.ParseTerm(text)
	if err != nil {
		t.Fatal(err)
	}
	checkParse(t, a, term.String(), term)
	return term
}

// In 2D a plaquette has two placements, one in each sense.
func TestPowersOfRealAndImaginaryParts(t *testing.T) {
	a := su(3, 2)
	field := plain.Haar(a, []int{3, 4}, 1)
	x, y := loop.Forward(0), loop.Forward(1)
	plaquette := loop.NewPath(x, y, -x, -y)
	for text, f := range map[string]func(p, square complex128) float64{
		"re(x y -x -y)^2":                     func(p, _ complex128) float64 { return real(p) * real(p) },
		"IM(x y -x -y) ^ 2":                   func(p, _ complex128) float64 { return imag(p) * imag(p) },
		"re(x y -x -y)^3 * im(x y -x -y)^4":   func(p, _ complex128) float64 { return math.Pow(real(p), 3) * math.Pow(imag(p), 4) },
		"re((x y -x -y)^2)":                   func(_, square complex128) float64 { return real(square) },
		"im((x y -x -y)^2) im(x y -x -y)":     func(p, square complex128) float64 { return imag(square) * imag(p) },
		"im(x y -x -y; x y -x -y)^2":          func(p, _ complex128) float64 { return math.Pow(imag(p*p), 2) },
		"re(x y -x -y; y x -y -x; x y -x -y)": func(p, _ complex128) float64 { return real(p * p * cmplx.Conj(p)) },
	} {
		want := 0.0
		for _, start := range field.Sites() {
			want += 2 * f(field.Product(start, plaquette).Trace(), field.Product(start, plaquette+plaquette).Trace())
		}
		if got := field.Sum([]loop.Term{parse(t, a, text)}, []float64{1}); math.Abs(got-want) > 1e-10 {
			t.Errorf("%s = %v, want %v", text, got, want)
		}
	}
}

func TestLaplacianOfACombination(t *testing.T) {
	a := su(3, 2)
	field := plain.Haar(a, []int{3, 3}, 2)
	terms := []loop.Term{parse(t, a, "im(x^2 y -x^2 -y)^2"), a.Plaquette(), parse(t, a, "re(x y -x -y) re(x y -x -y @ 1)^2")}
	basis, err := a.Laplacians(terms)
	if err != nil || len(basis.Laplacian) != len(terms) {
		t.Fatal(basis, err)
	}
	for i, row := range basis.Laplacian {
		d := make([]float64, len(basis.Terms))
		for _, e := range row {
			d[e.Term] = e.Value
		}
		got := field.Sum(basis.Terms, d) + basis.Constant[i]*float64(field.Volume())
		want := field.Laplacian(func(f *plain.Field) float64 { return f.Sum(terms[i:i+1], []float64{1}) })
		if math.Abs(got-want) > 1e-5*(1+math.Abs(want)) {
			t.Errorf("Δ %v = %v, want %v", terms[i], got, want)
		}
	}
}

func TestTooManyPartsAreRefused(t *testing.T) {
	var text strings.Builder
	for _, x := range "012345678" {
		text.WriteString("re(x y -x -y @ " + string(x) + ")")
	}
	_, err := su(3, 2).ParseTerm(text.String())
	refused(t, err, "the limit of 256")
}
