package program_test

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
)

// closedPath is a random walk and a straight way back. It may repeat links, but never turns back on itself.
func closedPath(dims int) *rapid.Generator[loop.Path] {
	return rapid.Custom(func(t *rapid.T) loop.Path {
		var steps []loop.Step
		var at loop.Offset
		step := func(s loop.Step) {
			if at = at.Move(s); len(steps) > 0 && steps[len(steps)-1] == -s {
				steps = steps[:len(steps)-1]
			} else {
				steps = append(steps, s)
			}
		}
		for _, k := range rapid.SliceOfN(rapid.IntRange(0, 2*dims-1), 3, 7).Draw(t, "walk") {
			step(loop.Forward(k/2) * loop.Step(1-2*(k%2)))
		}
		for mu := range dims {
			for at[mu] != 0 {
				step(loop.Forward(mu) * loop.Step(-max(min(at[mu], 1), -1)))
			}
		}
		for len(steps) > 0 && steps[0] == -steps[len(steps)-1] {
			steps = steps[1 : len(steps)-1]
		}
		if len(steps) == 0 {
			steps = []loop.Step{loop.Forward(0), loop.Forward(1), -loop.Forward(0), -loop.Forward(1)}
		}
		return loop.NewPath(steps...)
	})
}

func randomTerm(dims int) *rapid.Generator[loop.Term] {
	trace := rapid.Custom(func(t *rapid.T) (l loop.Loop) {
		copy(l.Start[:], rapid.SliceOfN(rapid.IntRange(-1, 1), dims, dims).Draw(t, "start"))
		l.Path = closedPath(dims).Draw(t, "path")
		return l
	})
	return rapid.Custom(func(t *rapid.T) (term loop.Term) {
		for i, loops := range rapid.SliceOfN(rapid.SliceOfN(trace, 1, 3), 1, 2).Draw(t, "monomials") {
			term.Monomials = append(term.Monomials, loop.Monomial{Weight: 1 - 1.5*float64(i), Loops: loops})
		}
		return term
	})
}

// Values, forward mode and reverse mode of any products of traces, against plain products and finite differences.
func TestRandomTerms(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims, group := rapid.IntRange(2, decomp.MaxDims).Draw(t, "dims"), rapid.SampledFrom(rig.Groups()).Draw(t, "group")
		terms := rapid.SliceOfN(randomTerm(dims), 1, 3).Draw(t, "terms")
		space := rig.Links(t, group, rapid.SliceOfN(rapid.IntRange(2, max(3, 7-dims-dims/3)), dims, dims).Draw(t, "extents")...)
		U, Y, X, n := space.NewConfiguration(), space.NewTangent(), space.NewTangent(), space.Samples()
		space.Hot(U, fields.Draw{Key: 1})
		space.Gaussian(Y, fields.Draw{Key: 2})
		f, y := rig.Get(space, U, 0), rig.Tangent(space, Y, 0)
		check := func(what string, got, want, tolerance float64) {
			if !(math.Abs(got-want) <= tolerance*(float64(f.Volume())+math.Abs(want))) {
				t.Fatalf("%s = %.12g, want %.12g", what, got, want)
			}
		}
		c, d := []float64{0.7, -1.2, 0.4}[:len(terms)], []float64{-0.3, 0.9, 2}[:len(terms)]
		sums, slope := space.Run(program.Features(dims, group, terms, len(terms)), action.Call{Fields: action.Fields{U, Y}}), 0.0
		for i, term := range terms {
			check(fmt.Sprint("term ", i), sums[i*n], f.Value(term), 1e-12)
			slope += c[i] * sums[(len(terms)+i)*n]
		}
		check("forward mode", slope, f.Derivative(func(f *plain.Field) float64 { return f.Sum(terms, c) }, y), 1e-4)

		params := append(append([]float64{0}, c...), d...)
		value := space.Run(program.Gradient(dims, group, terms, terms), action.Call{Fields: action.Fields{U, X}, Params: params})[0]
		check("the weighted value", value, f.Sum(terms, d), 1e-12)
		inner := space.Compile(func(p *program.Builder) {
			for mu := range dims {
				p.Output(0, program.Inner(program.Number(1), p.Field(0, fields.Algebra, mu), p.Field(1, fields.Algebra, mu)))
			}
		})
		check("reverse mode", space.Run(inner, action.Call{Fields: action.Fields{X, Y}})[0], slope, 1e-11)
		direct := space.Compile(func(p *program.Builder) { p.Values(0, terms[:1]) })
		check("the direct value", space.Run(direct, action.Call{Fields: action.Fields{U}})[0], f.Value(terms[0]), 1e-12)
	})
}
