package measure

import (
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
)

func rectangle(mu, nu, a, b int) loop.Path {
	side := func(s loop.Step, n int) loop.Path { return loop.NewPath(slices.Repeat([]loop.Step{s}, n)...) }
	x, y := loop.Forward(mu), loop.Forward(nu)
	return side(x, a) + side(y, b) + side(-x, a) + side(-y, b)
}

// rectangles lists the a×b loops in the planes for which keep holds.
func rectangles(dims, a, b int, keep func(nu int) bool) (paths []loop.Path) {
	for nu := range dims {
		for mu := 0; mu < nu && keep(nu); mu++ {
			paths = append(paths, rectangle(mu, nu, a, b))
			if a != b {
				paths = append(paths, rectangle(mu, nu, b, a))
			}
		}
	}
	return paths
}

func everyPlane(int) bool { return true }

func sumOf(paths []loop.Path) (term loop.Term) {
	for _, p := range paths {
		term.Monomials = append(term.Monomials, loop.Monomial{Weight: 1, Loops: []loop.Loop{{Path: p}}})
	}
	return term
}

// plaquetteAngle is arg det P, in the plane of the axes mu and nu.
func plaquetteAngle(p *program.Builder, mu, nu int) program.Value {
	return p.Apply(program.Angle, fields.Real, nil, p.Path(program.Offset{}, rectangle(mu, nu, 1, 1)))
}

// A walker builds a path at every site, from its end: W(x) ← link(x → x+s) W(x+s).
type walker struct {
	space           *action.Space
	work            [2]action.Field
	start, finish   *program.Program
	prependPrograms map[loop.Step]*program.Program
}

func newWalker(space *action.Space) *walker {
	shape := fields.Shape{Kind: fields.Matrix, Components: 1}
	w := &walker{space: space, work: [2]action.Field{space.NewField(shape), space.NewField(shape)}, prependPrograms: map[loop.Step]*program.Program{}}
	w.start = space.Compile(func(p *program.Builder) { p.Store(program.U, 0, p.Identity()) })
	w.finish = space.Compile(func(p *program.Builder) {
		p.Output(0, program.RealTrace(program.Number(1), p.Field(program.U, fields.Matrix, 0), p.Identity()))
	})
	for mu := range space.Lattice().Dims {
		for _, s := range []loop.Step{loop.Forward(mu), -loop.Forward(mu)} {
			w.prependPrograms[s] = space.Compile(func(p *program.Builder) {
				var here program.Offset
				p.Store(program.Y, 0, p.Mul(p.Link(here, s), p.Field(program.X, fields.Matrix, 0).Shift(here.Move(s))))
			})
		}
	}
	return w
}

// trace is Re tr of a closed path, summed over all sites.
func (w *walker) trace(U action.Field, path loop.Path) []float64 {
	from, to := w.work[0], w.work[1]
	w.space.Run(w.start, action.Call{Fields: action.Fields{from}})
	for i := len(path) - 1; i >= 0; i-- {
		w.space.Run(w.prependPrograms[path.At(i)], action.Call{Fields: action.Fields{U, from, to}})
		from, to = to, from
	}
	return w.space.Run(w.finish, action.Call{Fields: action.Fields{from}})
}
