package cuda

import (
	_ "embed" // the library
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"latflow/action/program"
	"latflow/fields"
)

var (
	//go:embed thread.cuh
	threadSource string
	//go:embed gen_operations.cuh
	operationsSource string
	//go:embed group.cuh
	groupSource string
)

// library is the text that comes before each kernel.
func library(dims int, g fields.Group) string {
	var w strings.Builder
	define := func(name string, value any) { fmt.Fprintf(&w, "#define %s %v\n", name, value) }
	var quanta []string
	for limb := range fields.Limbs {
		quanta = append(quanta, literal(fields.Quantum(limb)))
	}
	define("DIMS", dims)
	define("N", g.N)
	define("REALS", g.Reals())
	define("THREADS", BlockThreads)
	define("WARP", warp)
	define("LIMBS", fields.Limbs)
	define("QUANTA", strings.Join(quanta, ", "))
	define("INLINE_COEFFICIENTS", inlineCoefficients)
	define("ARGUMENT_BYTES", unsafe.Sizeof(arguments{}))
	return w.String() + threadSource + operationsSource + groupSource
}

func literal(x float64) string { return fmt.Sprintf("%.17e", x) }

// tempStarts gives each temporary's first real at a site, and then the total.
func tempStarts(p *program.Program, g fields.Group) []int {
	starts := []int{0}
	for i, t := range p.Temps {
		starts = append(starts, starts[i]+t.Kind.Reals(g))
	}
	return starts
}

// A printer writes one phase as a kernel. Scratch values are a thread's own arrays, which the
// compiler keeps in registers. Each instruction loads what else it reads.
type printer struct {
	group fields.Group
	temps []int
	text  strings.Builder
	// long says that heavy instructions are called, not inlined.
	long bool
	// coefficients are those that depend on the call's parameters, in the kernel's order.
	coefficients []program.Coefficient
	numbered     map[string]int
	neighbours   map[program.Offset]string
	// unstored names the arrays of the fields and temporaries whose sums are not yet complete.
	unstored map[program.Place]string
}

// printPhase returns the kernel of a phase, and the coefficients that it takes.
func printPhase(p *program.Program, index int, g fields.Group) (string, []program.Coefficient) {
	phase := &p.Phases[index]
	w := &printer{group: g, temps: tempStarts(p, g),
		numbered: map[string]int{}, neighbours: map[program.Offset]string{}, unstored: map[program.Place]string{}}
	heavy := 0
	for _, in := range phase.Code {
		if isHeavy(in, g) {
			heavy++
		}
	}
	w.long = heavy > mostInlined
	w.line("KERNEL {\nconst Site s = locate(a);")
	if phase.Uses(program.Accumulate) {
		w.line("if (s.sample >= a.samples) return;") // sums need whole warps
	} else {
		w.line("if (s.sample >= a.samples || !s.live) return;")
	}
	for i, kind := range phase.Scratch {
		w.line("double s%d[%d];", i, kind.Reals(g))
	}
	lastWrite := map[program.Place]int{}
	for i, in := range phase.Code {
		lastWrite[in.Dst] = i
	}
	for i, in := range phase.Code {
		w.instruction(in, i, lastWrite[in.Dst] == i)
	}
	w.line("}")
	return w.text.String(), w.coefficients
}

func (w *printer) line(format string, args ...any) { fmt.Fprintf(&w.text, format+"\n", args...) }

// mostInlined is the number of heavy instructions above which a phase calls them.
// The time to compile grows faster than that number, and such a phase spills its registers anyway.
const mostInlined = 200

// isHeavy picks the sums over sites, and the linear algebra of SU(3).
func isHeavy(in program.Instruction, g fields.Group) bool {
	matrix := slices.ContainsFunc(in.Args, func(p program.Place) bool { return p.Kind == fields.Matrix })
	return in.Op == program.Accumulate || g.N == 3 && matrix && in.Op.Adds()
}

// memory gives the address of a place's site, and its first real there.
func (w *printer) memory(p program.Place) (site string, first int) {
	if p.Space == program.InTemp {
		return fmt.Sprintf("address(a.temps, %d, %s)", w.temps[len(w.temps)-1], w.neighbours[p.Offset]), w.temps[p.Index]
	}
	return fmt.Sprintf("address(a.field[%d], a.reals[%[1]d], %s)", p.Index, w.neighbours[p.Offset]), p.Component * p.Kind.Reals(w.group)
}

func (w *printer) instruction(in program.Instruction, index int, complete bool) {
	for _, p := range append([]program.Place{in.Dst}, in.Args...) {
		if d := p.Offset; p.InMemory() && w.neighbours[d] == "" {
			w.neighbours[d] = fmt.Sprint("n", len(w.neighbours))
			w.line("const unsigned %s = neighbour(a, s, %d, %d, %d, %d);", w.neighbours[d], d[0], d[1], d[2], d[3])
		}
	}
	dst, reals := fmt.Sprint("s", in.Dst.Index), in.Dst.Kind.Reals(w.group)
	if in.Dst.InMemory() {
		if dst = w.unstored[in.Dst]; dst == "" {
			dst = fmt.Sprint("r", index)
			w.line("double %s[%d];", dst, reals)
		}
	}
	w.line("{")
	called := w.long && isHeavy(in, w.group)
	var args []string
	for i, p := range in.Args {
		switch reals := p.Kind.Reals(w.group); {
		case !called || in.Op == program.Accumulate:
			args = append(args, w.argument(p, i))
		case p.InMemory() && w.unstored[p] == "":
			site, first := w.memory(p)
			args = append(args, fmt.Sprintf("Operand<%d, WARP>{%s + %d * WARP}", reals, site, first))
		default:
			args = append(args, fmt.Sprintf("Operand<%d, 1>{%s}", reals, w.argument(p, i)))
		}
	}
	w.operation(in, dst, args, called)
	if w.unstored[in.Dst] = dst; in.Dst.InMemory() && complete {
		site, first := w.memory(in.Dst)
		w.line("if (s.live) store<%d>(%s, %d, %s);", reals, site, first, dst)
		delete(w.unstored, in.Dst)
	}
	w.line("}")
}

// argument returns an array that holds the value at a place.
func (w *printer) argument(p program.Place, i int) string {
	switch {
	case p.Space == program.InScratch:
		return fmt.Sprint("s", p.Index)
	case w.unstored[p] != "":
		return w.unstored[p]
	}
	name, reals := fmt.Sprint("x", i), p.Kind.Reals(w.group)
	switch p.Space {
	case program.Identity:
		w.line("double %s[REALS]; identity(%[1]s);", name)
	case program.Flag:
		w.line("double %s[1] = {double(a.flags[s.sample])};", name)
	default:
		site, first := w.memory(p)
		w.line("double %s[%d]; load<%[2]d>(%[1]s, %[3]s, %d);", name, reals, site, first)
	}
	return name
}

func (w *printer) coefficient(c program.Coefficient) string {
	if len(c.Linear) == 0 {
		return literal(c.Constant)
	}
	key := fmt.Sprint(c)
	i, known := w.numbered[key]
	if !known {
		i = len(w.coefficients)
		w.numbered[key], w.coefficients = i, append(w.coefficients, c)
	}
	if i < inlineCoefficients {
		return fmt.Sprintf("a.k[%d]", i)
	}
	return fmt.Sprintf("a.overflow[%d]", i-inlineCoefficients)
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// operation prints what an instruction computes, with the operations that the CPU would call.
func (w *printer) operation(in program.Instruction, dst string, args []string, called bool) {
	values := slices.Repeat([]string{"0"}, max(len(in.K)+1, 2)) // Project reads two
	for i, c := range in.K {
		values[i] = w.coefficient(c)
	}
	w.line("const double K[] = {%s};", strings.Join(values, ", "))

	reals, n := in.Dst.Kind.Reals(w.group), w.group.N
	a, b, add := either(in.Adjoint[0], "A", "N"), either(in.Adjoint[1], "A", "N"), either(in.Add, "Add", "Set")
	call := func(format string, parts ...any) {
		form := "%s(K, %s);"
		if called && len(in.K) == 0 {
			form = "call<%s>(0, %s);"
		} else if called {
			form = "call<%s>(K, %s);"
		}
		w.line(form, fmt.Sprintf(format, parts...), strings.Join(append([]string{dst}, args...), ", "))
	}
	// Of the sizes in use, only the three reals of su(2) have no elementwise operations of their own.
	inChunks := func(reals, moving int, chunk func(width int)) {
		if reals != 3 {
			chunk(reals)
			return
		}
		chunk(2)
		for i := range args[:moving] {
			args[i] += " + 2"
		}
		if in.Op == program.Dot {
			add = "Add"
		} else {
			dst += " + 2"
		}
		chunk(1)
	}
	stream := fmt.Sprintf("stream(a, s, %d)", in.Tag)
	switch in.Op {
	case program.Combine:
		inChunks(reals, len(args), func(width int) { call("combine%dx%d%s", width, len(args), add) })
	case program.Mix:
		call("mix%d%s", len(args), add)
	case program.Adjoint:
		call("adjoint%d%s", n, add)
	case program.Mul:
		switch {
		case in.Dst.Kind == fields.Complex:
			call("mul1%s%s%s", a, b, add)
		case in.Args[0].Kind == fields.Complex:
			call("scale%d%s%s%s", n, a, b, add)
		default:
			call("mul%d%s%s%s", n, a, b, add)
		}
	case program.Staple:
		call("staple%s%s", a, add)
	case program.Trace:
		call("trace%d%s%s", n, b, add)
	case program.ReTrace:
		call("retrace%d%s%s", n, b, add)
	case program.Dot:
		inChunks(in.Args[0].Kind.Reals(w.group), 2, func(width int) { call("dot%d%s", width, add) })
	case program.Fill:
		call("fill")
	case program.Tangent:
		call("tangent%d", n)
	case program.Project:
		if len(args) == 3 { // with K[1] = 0, an old NaN is forgotten
			w.line("for (int i = 0; i < %d; i++) %s[i] = K[1] == 0 ? 0 : %s[i];", reals, dst, args[2])
			add = "Add"
		}
		call("project%d%s", n, add)
	case program.Exp:
		call("exponential")
	case program.Unitarize:
		call("unitarize%d", n)
	case program.Angle:
		call("angle")
	case program.Choose:
		inChunks(reals, 2, func(width int) { call("choose%d", width) })
	case program.Gaussian:
		w.line("gaussian<%d>(%s, %s);", reals, stream, dst)
	case program.Haar:
		w.line("haar(%s, %s);", stream, dst)
	case program.Accept:
		w.line("metropolis(%s, %s, %s);", stream, dst, args[0])
	case program.Heatbath:
		w.line("assign<REALS>(%s, %s); overSubgroups(Heatbath{%s, K[0]}, %[1]s, %[4]s);", dst, args[0], stream, args[1])
	case program.Overrelax:
		w.line("assign<REALS>(%s, %s); overSubgroups(Overrelax{}, %[1]s, %[3]s);", dst, args[0], args[1])
	case program.Store:
		w.line("assign<%d>(%s, %s);", reals, dst, args[0])
	case program.Accumulate:
		w.line("output<%s>(a, s, %d, %s[0]);", either(called, "callAddTo", "addTo"), in.Tag, args[0])
	default:
		panic(fmt.Sprint("cuda: unknown opcode ", in.Op))
	}
}
