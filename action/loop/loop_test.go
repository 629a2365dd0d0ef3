package loop_test

import (
	"flag"
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"latflow/action/loop"
	"latflow/internal/testkit/plain"
)

// TestMain seeds the property tests, unless -rapid.seed is given.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const x, y loop.Step = 1, 2

func su(n, dims int) loop.Algebra { return loop.Algebra{Dims: dims, N: n, Special: true} }

func groups(dims int) []loop.Algebra {
	return []loop.Algebra{{Dims: dims, N: 1}, {Dims: dims, N: 2}, su(2, dims), su(3, dims)}
}

func name(a loop.Algebra) string {
	if a.Special {
		return fmt.Sprintf("%dD SU(%d)", a.Dims, a.N)
	}
	return fmt.Sprintf("%dD U(%d)", a.Dims, a.N)
}

// haar returns a random field with all extents equal.
func haar(a loop.Algebra, extent int, seed uint64) *plain.Field {
	return plain.Haar(a, slices.Repeat([]int{extent}, a.Dims), seed)
}

func near(t rapid.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g", what, got, want)
	}
}

// drawClosedPath draws up to n steps, and then their inverses in any order.
func drawClosedPath(t *rapid.T, dims, n int) loop.Path {
	var steps []loop.Step
	for mu := range dims {
		steps = append(steps, loop.Forward(mu), -loop.Forward(mu))
	}
	out := rapid.SliceOfN(rapid.SampledFrom(steps), 2, n).Draw(t, "out")
	return loop.NewPath(out...) + loop.NewPath(rapid.Permutation(out).Draw(t, "back")...).Reverse()
}

func drawOffset(t *rapid.T, dims int) (o loop.Offset) {
	for mu := range dims {
		o[mu] = rapid.IntRange(-1, 1).Draw(t, "coordinate")
	}
	return o
}

// drawLoops draws up to count loops of up to 2n steps, none of them tr 1.
func drawLoops(t *rapid.T, dims, count, n int) []loop.Loop {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) loop.Loop {
		l := loop.Loop{Start: drawOffset(t, dims), Path: drawClosedPath(t, dims, n)}
		if c, _ := l.Canonical(); c.Path == "" {
			l.Path += loop.NewPath(y, x, -y, -x)
		}
		return l
	}), 1, count).Draw(t, "loops")
}

func TestPath(t *testing.T) {
	p := loop.NewPath(x, x, -y, loop.Forward(2), -loop.Forward(3))
	got := fmt.Sprint(p, "|", p.End(), "|", p.Reverse(), "|", p.At(2).Axis())
	if want := "x x -y z -t|[2 -1 1 -1]|t -z y -x -x|1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCanonicalKeepsTheTraceAndIsUnique(t *testing.T) {
	f := haar(su(3, 4), 3, 1)
	rapid.Check(t, func(t *rapid.T) {
		l := loop.Loop{Start: drawOffset(t, 4), Path: drawClosedPath(t, 4, 8)}
		l.Path = loop.Path(slices.Repeat([]byte(l.Path), rapid.IntRange(1, 2).Draw(t, "power")))
		c, reversed := l.Canonical()
		trace := f.Product(c.Start, c.Path).Trace()
		if reversed {
			trace = cmplx.Conj(trace)
		}
		near(t, "change of trace", cmplx.Abs(trace-f.Product(l.Start, l.Path).Trace()), 0, 1e-12)

		i := rapid.IntRange(0, len(l.Path)).Draw(t, "rotation")
		other := loop.Loop{Start: l.Start.Add(l.Path[:i].End()), Path: (l.Path[i:] + loop.NewPath(y, -y) + l.Path[:i]).Reverse()}
		if d, _ := other.Canonical(); d != c {
			t.Errorf("%v and %v give %v and %v", l, other, c, d)
		}
	})
}

func TestEveryMemberOfAnOrbitGivesTheSameTerm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := su(3, rapid.IntRange(2, 4).Draw(t, "dims"))
		term := a.Symmetrize(drawLoops(t, a.Dims, 3, 5)...)
		member := rapid.Permutation(rapid.SampledFrom(term.Monomials).Draw(t, "member").Loops).Draw(t, "order")
		shift := drawOffset(t, a.Dims)
		var image []loop.Loop
		for _, l := range member {
			image = append(image, loop.Loop{Start: l.Start.Add(shift), Path: l.Path.Reverse()})
		}
		if other := a.Symmetrize(image...); !reflect.DeepEqual(other, term) {
			t.Errorf("%v became %v", term, other)
		}
	})
}

// Swapping two axes and reflecting one, over all pairs, generate the point group.
func TestTermsHaveTheSymmetriesOfTheLattice(t *testing.T) {
	f := haar(su(3, 3), 3, 2)
	rapid.Check(t, func(t *rapid.T) {
		axes := rapid.Permutation([]int{0, 1, 2}).Draw(t, "axes")
		flip := rapid.IntRange(0, 2).Draw(t, "reflected axis")
		image := plain.NewField(f.Algebra, f.Extents, func(site loop.Offset, mu int) plain.Matrix {
			var from loop.Offset
			for nu, to := range axes {
				from[to] = site[nu]
			}
			from[flip] = -from[flip]
			step := loop.Forward(axes[mu])
			if axes[mu] == flip {
				step = -step
			}
			return f.Product(from, loop.NewPath(step))
		})
		term := f.Symmetrize(drawLoops(t, 3, 2, 3)...)
		near(t, term.String(), image.Value(term), f.Value(term), 1e-10)
	})
}

func TestPlaquettesAndRectanglesCountOnce(t *testing.T) {
	for dims := 2; dims <= 4; dims++ {
		a, planes := su(3, dims), float64(dims*(dims-1)/2)
		f := plain.Cold(a, slices.Repeat([]int{1}, dims))
		near(t, "plaquette", f.Value(a.Plaquette()), 6*planes, 0)
		near(t, "rectangle", f.Value(a.Symmetrize(loop.Loop{Path: loop.Rectangle(0, 1, 2, 1)})), 12*planes, 0)
		if p, r := a.Plaquette().Span(), a.Symmetrize(loop.Loop{Path: loop.Rectangle(0, 1, 2, 1)}).Span(); p != 1 || r != 2 {
			t.Errorf("spans %d and %d, want 1 and 2", p, r)
		}
	}
}
