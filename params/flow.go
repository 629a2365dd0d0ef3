package params

import (
	"path/filepath"
	"regexp"
	"strings"
)

func (r *reader) flow(j *Job) Flow {
	kind := choice(r, "flow.kind", Luscher, Coupling, NoFlow)
	if !r.has("flow.kind") && j.Theory.Kind != Gauge {
		kind = Coupling
	}
	luscher, coupling := r.luscherFlow(j), r.couplingFlow()
	switch model := j.Sample.Model; {
	case j.Sample.Method.Local():
		return Flow{}
	case kind == NoFlow:
		if model != "" {
			r.fail("sample.model", "a model is a flow, but flow.kind is %q; remove one of them", NoFlow)
		}
		return Flow{Kind: NoFlow}
	case model != "" && j.Theory.Kind == Gauge:
		return Flow{Integrator: luscher.Integrator, Steps: luscher.Steps}
	case model != "":
		return Flow{}
	case kind == Coupling:
		return coupling
	}
	return luscher
}

func (r *reader) luscherFlow(j *Job) Flow {
	loops, order := r.ownTerms(), 1
	switch {
	case loops != nil:
		order = NoOrder
	case j.Lattice.Dim() == 2:
		order = 2
	case j.Prior.Set && j.Prior.Stages != Some(1) && j.Theory.C1 == 0:
		order = 0 // more stages cost less than more terms
	}
	integrator := choice(r, "flow.integrator", RK4, RK3, CG3, RK2, Euler)
	if j.Prior.Set && !r.has("flow.integrator") {
		integrator = ""
	}
	return Flow{
		Kind:       Luscher,
		Order:      r.integer("flow.order", 0, MaxOrder).Or(order),
		Terms:      r.integer("flow.terms", 1, MaxTerms).Value,
		Loops:      loops,
		Time:       choice(r, "flow.time", Legendre, Spline),
		TimeTerms:  r.integer("flow.time_terms", 1, MaxTimeTerms).Or(5),
		Integrator: integrator,
		Steps:      r.integer("flow.steps", 1, MaxSteps),
	}
}

func (r *reader) ownTerms() []string {
	const key = "flow.loops"
	var terms []string
	for i, item := range r.list(key, 0, MaxLoops, `terms, such as ["re(x y -x -y)"]`) {
		term, _ := item.(string)
		if term == "" || len(term) > MaxLoopBytes {
			r.fail(key, "entry %d must be text of 1 to %d bytes, not %s", i+1, MaxLoopBytes, describe(item))
			return nil
		}
		terms = append(terms, term)
	}
	// Half of a file's limits, so that job.toml can be read back.
	if terms != nil && tooLarge(strings.Repeat(literal(terms), 2)) {
		r.fail(key, "too large: the limits are %d bytes in all, and %d dots and braces", MaxFileSize/2, MaxNesting/2)
	}
	return terms
}

var maskName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)

func (r *reader) couplingFlow() Flow {
	mask, given := r.text("flow.mask")
	if given && !maskName.MatchString(fold(mask)) {
		r.fail("flow.mask", `must be a name such as "stripes", not %s`, describe(mask))
	}
	f := Flow{
		Kind:     Coupling,
		Mask:     fold(mask),
		Layers:   r.integer("flow.layers", 1, MaxLayers),
		Knots:    r.integer("flow.knots", 3, MaxKnots),
		Polyakov: r.boolean("flow.polyakov"),
	}
	for _, item := range r.list("flow.hidden", 1, MaxHiddenLayers, "numbers of channels, such as [32, 32]") {
		n, ok := whole(item)
		if !ok || n < 1 || n > MaxChannels {
			r.fail("flow.hidden", "each entry must be a whole number from 1 to %d, not %s", MaxChannels, describe(item))
		}
		f.Hidden = append(f.Hidden, int(n))
	}
	return f
}

func (r *reader) train() Train {
	t := Train{
		Method:       choice(r, "train.method", TrainAuto, LeastSquares, GaussNewton, Adam, TrainNone),
		Minutes:      r.positive("train.minutes", MaxDuration).Or(5),
		Size:         r.extents("train.size"),
		Batch:        r.integer("train.batch", 2, MaxBatch),
		Iterations:   r.integer("train.iterations", 1, MaxCount),
		LearningRate: r.positive("train.learning_rate", MaxLearningRate),
		Init:         r.model("train.init"),
	}
	if fold(t.Init) == InitLuscher {
		t.Init = InitLuscher
	}
	return t
}

// IsBuiltin reports whether a value of sample.model or train.init has the form
// of a built-in model's name: no path separator, and no ".lfm" ending.
// InitLuscher has that form too.
func IsBuiltin(name string) bool {
	return name != "" && !strings.Contains(filepath.ToSlash(name), "/") && !strings.EqualFold(filepath.Ext(name), ".lfm")
}

// model reads a built-in model's name, in lower case, or else an absolute path.
func (r *reader) model(key string) string {
	text, _ := r.text(key)
	if name := strings.ToLower(strings.TrimSpace(text)); IsBuiltin(name) {
		return name
	}
	return r.inputPath(key)
}
