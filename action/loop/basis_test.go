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

func luscher(t testing.TB, a loop.Algebra, order int) *loop.Basis {
	t.Helper()
	b, err := a.Luscher(order)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func closure(t rapid.TB, a loop.Algebra, terms ...loop.Term) *loop.Basis {
	t.Helper()
	b, err := a.Close(terms)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// laplacians returns Δ of each term on f, from the basis's matrix.
func laplacians(b *loop.Basis, f *plain.Field) []float64 {
	values, result := make([]float64, len(b.Terms)), make([]float64, len(b.Terms))
	for i, term := range b.Terms {
		values[i] = f.Value(term)
	}
	for i, row := range b.Laplacian {
		result[i] = b.Constant[i] * float64(f.Volume())
		for _, e := range row {
			result[i] += e.Value * values[e.Term]
		}
	}
	return result
}

// numericalLaplacian is f.Laplacian of a term, but faster: at each link it
// differentiates only the monomials that have that link.
func numericalLaplacian(f *plain.Field, term loop.Term) float64 {
	sum := 0.0
	for mu := range f.Dims {
		through := monomialsThrough(f, term, mu)
		for _, site := range f.Sites() {
			sum += f.LinkLaplacian(func(f *plain.Field) (value float64) {
				for _, p := range through {
					value += f.MonomialAt(site.Add(p.shift), p.Monomial)
				}
				return value
			}, site, mu)
		}
	}
	return sum
}

type placement struct {
	loop.Monomial
	shift loop.Offset
}

// monomialsThrough lists the placements on the torus that have U_mu(0).
func monomialsThrough(f *plain.Field, term loop.Term, mu int) []placement {
	var list []placement
	for _, m := range term.Monomials {
		seen := map[int]bool{}
		for _, l := range m.Loops {
			for i := range len(l.Path) {
				site := l.Start.Add(l.Path[:i].End())
				if s := l.Path.At(i); s < 0 {
					site = site.Move(s)
				}
				if l.Path.At(i).Axis() == mu && !seen[f.Index(site)] {
					seen[f.Index(site)] = true
					list = append(list, placement{m, site.Neg()})
				}
			}
		}
	}
	return list
}

func TestSizesOfTheBases(t *testing.T) {
	for _, c := range []struct{ dims, order, terms, shapes, extent int }{
		{2, 0, 1, 1, 2}, {2, 1, 8, 6, 3}, {2, 2, 44, 39, 4}, {2, 3, 494, 345, 5}, {4, 1, 12, 132, 3},
	} {
		b, shapes := luscher(t, su(3, c.dims), c.order), map[loop.Path]bool{}
		for _, term := range b.Terms {
			for _, m := range term.Monomials {
				for _, l := range m.Loops {
					canonical, _ := l.Canonical()
					shapes[canonical.Path] = true
				}
			}
		}
		if len(b.Terms) != c.terms || len(shapes) != c.shapes || loop.MinExtent(b.Terms) != c.extent {
			t.Errorf("%d terms, %d shapes and extent %d, want %+v", len(b.Terms), len(shapes), loop.MinExtent(b.Terms), c)
		}
		for _, a := range groups(c.dims) {
			if !reflect.DeepEqual(luscher(t, a, c.order).Terms, b.Terms) {
				t.Errorf("%s has other terms than SU(3) at order %d", name(a), c.order)
			}
		}
	}
}

func TestEachOrderExtendsTheLast(t *testing.T) {
	for dims := 2; dims <= loop.MaxDims; dims++ {
		a := su(3, dims)
		top := luscher(t, a, loop.MaxOrder(dims))
		if !reflect.DeepEqual(top.Terms[0], a.Plaquette()) || !slices.IsSorted(top.Order) || len(top.Order) != len(top.Terms) {
			t.Errorf("%s: the terms are out of order", name(a))
		}
		for order := range loop.MaxOrder(dims) {
			if n := slices.Index(top.Order, order+1); !reflect.DeepEqual(luscher(t, a, order).Terms, top.Terms[:n]) {
				t.Errorf("%s: order %d is not the first %d terms", name(a), order, n)
			}
		}
	}
}

func TestLuschersTable(t *testing.T) {
	l0 := [8][8]float64{
		{0: 16. / 3},
		{1: 8},
		{2: 31. / 3, 4: 1},
		{3: 11, 1: -1},
		{4: 31. / 3, 2: 1},
		{5: 28. / 3, 6: 4},
		{6: 28. / 3, 5: 4},
		{7: 12},
	}
	constant := [8]float64{7: -12}
	a := su(3, 2)
	b := closure(t, a, plain.ReferenceTerms(a)...)
	if len(b.Terms) != 8 {
		t.Fatalf("the closure of W0 to W7 has %d terms", len(b.Terms))
	}
	for i, entries := range b.Laplacian {
		var row [8]float64
		for _, e := range entries {
			row[e.Term] -= e.Value
		}
		for j := range row {
			near(t, fmt.Sprintf("W%d in L0 W%d", j, i), row[j], l0[i][j], 1e-14)
		}
		near(t, fmt.Sprintf("constant in L0 W%d", i), -b.Constant[i], constant[i], 1e-14)
	}
}

func TestReferenceLaplacians(t *testing.T) {
	want := []float64{-2.4991477, 22.7404467, 57.5054117, -22.9438695, 60.6533457, 29.1401691, 24.1418738, -17.4449863}
	f := plain.ReferenceField()
	b := closure(t, f.Algebra, plain.ReferenceTerms(f.Algebra)...)
	for i, got := range laplacians(b, f) {
		near(t, fmt.Sprint("Δ W", i), got, want[i], 1e-6)
	}
	near(t, "numerical Δ W2", f.Laplacian(func(f *plain.Field) float64 { return f.Value(b.Terms[2]) }), want[2], 1e-6)
}

func TestLaplacianAgainstFiniteDifferences(t *testing.T) {
	for _, c := range []struct {
		algebras []loop.Algebra
		order    int
	}{{groups(2), 2}, {groups(3), 1}, {groups(4), 0}} {
		for _, a := range c.algebras {
			t.Run(name(a), func(t *testing.T) {
				t.Parallel()
				b := luscher(t, a, c.order)
				f := haar(a, loop.MinExtent(b.Terms), 3)
				for i, got := range laplacians(b, f) {
					near(t, "Δ "+b.Terms[i].String(), got, numericalLaplacian(f, b.Terms[i]), 1e-6*(10+math.Abs(got)))
				}
			})
		}
	}
}

func TestLaplacianOfAnyTerm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := rapid.SampledFrom([]loop.Algebra{{Dims: 2, N: 1}, su(2, 2)}).Draw(t, "group")
		b := closure(t, a, a.Symmetrize(drawLoops(t, 2, 2, 4)...))
		f := haar(a, loop.MinExtent(b.Terms), 4)
		got := laplacians(b, f)[0]
		near(t, "Δ "+b.Terms[0].String(), got, numericalLaplacian(f, b.Terms[0]), 1e-6*(10+math.Abs(got)))
	})
}

func TestLaplacianFailsBelowMinExtent(t *testing.T) {
	a := su(3, 2)
	b := closure(t, a, a.Symmetrize(loop.Loop{Path: loop.Rectangle(0, 1, 2, 1)}))
	f := haar(a, loop.MinExtent(b.Terms)-1, 5)
	if got, want := laplacians(b, f)[0], numericalLaplacian(f, b.Terms[0]); math.Abs(got-want) < 1e-3 {
		t.Errorf("Δ is already valid on extent %d", loop.MinExtent(b.Terms)-1)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestLuscherRefuses(t *testing.T) {
	for _, c := range []struct {
		a     loop.Algebra
		order int
		want  string
	}{
		{su(3, 2), -1, "from 0 to 4"},
		{su(3, 2), math.MaxInt, "from 0 to 4"},
		{su(3, 4), 3, "in 4 dimensions it must be from 0 to 2"},
		{su(3, 1), 0, "2 to 4 dimensions"},
		{su(3, 5), 0, "2 to 4 dimensions"},
		{su(1, 2), 0, "at least 2"},
		{loop.Algebra{Dims: 2}, 0, "at least 1"},
	} {
		_, err := c.a.Luscher(c.order)
		refused(t, err, c.want)
	}
}

func TestCloseRefuses(t *testing.T) {
	a := su(3, 2)
	// Sixteen plaquettes on a 2×2 block can be joined in very many ways.
	var crowd []loop.Loop
	for i := range 16 {
		crowd = append(crowd, loop.Loop{Start: loop.Offset{i % 2, i / 2 % 2}, Path: loop.NewPath(x, y, -x, -y)})
	}
	for want, terms := range map[string][]loop.Term{
		"term 1: it is empty":  {{}},
		"it has no loops":      {a.Symmetrize()},
		"repeats term 1":       {a.Plaquette(), a.Symmetrize(loop.Loop{Path: loop.Rectangle(0, 1, 2, 1)}), a.Plaquette()},
		"is not summed over":   {su(3, 3).Plaquette()},
		"exceed the limit of ": {a.Symmetrize(crowd...)},
	} {
		_, err := a.Close(terms)
		refused(t, err, want)
	}
}

func BenchmarkLuscher(b *testing.B) {
	for dims := 2; dims <= loop.MaxDims; dims++ {
		for order := 1; order <= loop.MaxOrder(dims); order++ {
			b.Run(fmt.Sprintf("%dD/order%d", dims, order), func(b *testing.B) {
				for b.Loop() {
					luscher(b, su(3, dims), order)
				}
			})
		}
	}
}
