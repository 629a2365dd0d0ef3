package loop_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"latflow/action/loop"
	"latflow/internal/testkit/plain"
)

func checkCayleyHamilton(t rapid.TB, f *plain.Field, m loop.Monomial) {
	t.Helper()
	sum, size := 0.0, 1.0
	for _, r := range f.CayleyHamilton(m) {
		value := f.MonomialAt(loop.Offset{}, r)
		sum, size = sum+value, size+math.Abs(value)
		for _, l := range r.Loops {
			if hasSquare(l.Path) {
				t.Errorf("%v still has a square", l)
			}
		}
	}
	near(t, fmt.Sprint(m), sum, f.MonomialAt(loop.Offset{}, m), 1e-12*size)
}

func hasSquare(p loop.Path) bool {
	for i := range len(p) {
		for k := 1; 2*k <= len(p); k++ {
			if q := p[i:] + p[:i]; q[:k] == q[k:2*k] && q[:k].End() == (loop.Offset{}) {
				return true
			}
		}
	}
	return false
}

func TestCayleyHamiltonKeepsTheValuesOfABasis(t *testing.T) {
	for _, a := range []loop.Algebra{su(2, 2), su(3, 2)} {
		f := haar(a, 5, 6)
		for _, term := range luscher(t, a, 3).Terms {
			for _, m := range term.Monomials {
				checkCayleyHamilton(t, f, m)
			}
		}
	}
}

func TestCayleyHamiltonKeepsAnyValue(t *testing.T) {
	fields := []*plain.Field{haar(su(2, 3), 4, 7), haar(su(3, 3), 4, 8)}
	rapid.Check(t, func(t *rapid.T) {
		loops := drawLoops(t, 3, 3, 3)
		loops[0].Path = loop.Path(strings.Repeat(string(loops[0].Path), rapid.IntRange(2, 5).Draw(t, "power"))) + drawClosedPath(t, 3, 3)
		for _, f := range fields {
			checkCayleyHamilton(t, f, loop.Monomial{Weight: -1.5, Loops: loops})
		}
	})
}

func TestCayleyHamiltonOfASquaredPlaquette(t *testing.T) {
	m := loop.Monomial{Weight: 2, Loops: []loop.Loop{{Path: loop.NewPath(x, y, -x, -y, x, y, -x, -y)}}}
	for a, want := range map[loop.Algebra][]string{
		su(2, 2): {"{-4 []}", "{2 [x y -x -y x y -x -y]}"},
		su(3, 2): {"{-4 [x y -x -y]}", "{2 [x y -x -y x y -x -y]}"},
	} {
		var got []string
		for _, r := range a.CayleyHamilton(m) {
			got = append(got, fmt.Sprint(r))
			if len(r.Loops) > 0 && len(r.Loops[0].Path) != 4 {
				t.Errorf("%s: %v is not a plaquette", name(a), r.Loops[0])
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name(a), got, want)
		}
	}
	for _, a := range []loop.Algebra{su(4, 2), {Dims: 2, N: 3}} {
		if got := a.CayleyHamilton(m); !reflect.DeepEqual(got, []loop.Monomial{m}) {
			t.Errorf("%s: got %v, want no change", name(a), got)
		}
	}
}
