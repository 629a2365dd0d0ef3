package params

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Theory is the [theory] section, and what a model records of its target.
type Theory struct {
	Kind TheoryKind `toml:"kind"`
	Dims int        `toml:"dimensions"` // of the lattice; 0 for one matrix

	Group Group   `toml:"group,omitempty"` // Gauge and Matrix
	Beta  float64 `toml:"beta"`

	Action       Action    `toml:"action,omitempty"`       // Gauge
	C1           float64   `toml:"-"`                      // Gauge: the weight of the rectangles; the plaquettes have 1 - 8 c1
	Coefficients []float64 `toml:"coefficients,omitempty"` // Matrix: of U, U², ...

	M2     float64 `toml:"m2,omitzero"` // Phi4
	Lambda float64 `toml:"lambda,omitzero"`
}

// String describes the action with all its couplings. It seeds the random numbers, so it must not change.
func (t Theory) String() string {
	switch t.Kind {
	case Phi4:
		return fmt.Sprintf("phi4, m2 = %v, lambda = %v", t.M2, t.Lambda)
	case Matrix:
		return fmt.Sprintf("one %v matrix, beta = %v, coefficients = %v", t.Group, t.Beta, t.Coefficients)
	}
	return fmt.Sprintf("%v, %s action, beta = %v", t.Group, t.Action, t.Beta)
}

// Fields describes the configurations alone. Theories that have the same can share a model.
func (t Theory) Fields() string {
	switch t.Kind {
	case Phi4:
		return fmt.Sprintf("phi4 in %dD", t.Dims)
	case Matrix:
		return fmt.Sprintf("one %v matrix", t.Group)
	}
	return fmt.Sprintf("%v gauge fields in %dD", t.Group, t.Dims)
}

// maxDepth limits the well of φ⁴.
const maxDepth = 1e9

// owners returns the theories that take a key, or nil if all do.
func owners(key string) []TheoryKind {
	if section, _ := splitKey(key); section == "measure" || section == "prior" {
		return []TheoryKind{Gauge}
	}
	switch key {
	case "theory.action", "flow.polyakov":
		return []TheoryKind{Gauge}
	case "theory.m2", "theory.lambda":
		return []TheoryKind{Phi4}
	case "theory.coefficients":
		return []TheoryKind{Matrix}
	case "theory.group", "theory.beta":
		return []TheoryKind{Gauge, Matrix}
	case "lattice.size", "train.size", "parallel.grid", "flow.hidden":
		return []TheoryKind{Gauge, Phi4}
	}
	return nil
}

func (r *reader) refuseOtherTheories(kind TheoryKind) {
	for _, key := range keys {
		kinds := owners(key)
		if !r.has(key) || kinds == nil || slices.Contains(kinds, kind) {
			continue
		}
		names := make([]string, len(kinds))
		for i, owner := range kinds {
			names[i] = literal(owner)
		}
		r.fail(key, "belongs to theory.kind = %s, but this job's kind is %q", strings.Join(names, " or "), kind)
	}
}

func (r *reader) theory(kind TheoryKind) Theory {
	t := Theory{Kind: kind}
	if kind == Phi4 {
		r.require("theory.m2", "-4.0")
		r.require("theory.lambda", "6.0")
		t.M2 = r.between("theory.m2", -MaxCoupling, MaxCoupling).Value
		t.Lambda = r.between("theory.lambda", 0, MaxCoupling).Value
		if t.Lambda == 0 && t.M2 <= 0 {
			r.fail("theory.m2", "must be above 0 when lambda = 0, or exp(-S) cannot be normalised")
		}
		// At the minimum, φ² = -m2/2λ and S = -m2²/4λ per site. Their changes must not drown in rounding.
		if t.Lambda > 0 && -t.M2*max(1, -t.M2) > maxDepth*t.Lambda {
			r.fail("theory.lambda", "is too small for this negative m2: |m2|/lambda and m2²/lambda must be at most %g", maxDepth)
		}
		return t
	}
	r.require("theory.group", `"SU(3)"`)
	r.require("theory.beta", "6.0")
	if kind == Matrix {
		t.Group, t.Coefficients = r.group(ParseMatrixGroup), r.coefficients()
	} else {
		t.Group, t.Action = r.group(ParseGroup), choice(r, "theory.action", Wilson, Symanzik, Iwasaki, DBW2)
		t.C1 = t.Action.C1()
	}
	t.Beta = r.between("theory.beta", 0, MaxCoupling).Value
	return t
}

func (r *reader) group(parse func(string) (Group, error)) Group {
	name, _ := r.text("theory.group")
	g, err := parse(name)
	if err != nil {
		r.fail("theory.group", "%v", err)
	}
	return g
}

func (r *reader) coefficients() []float64 {
	const key = "theory.coefficients"
	if !r.has(key) {
		return []float64{1}
	}
	var coefficients []float64
	for _, item := range r.list(key, 1, MaxCoefficients, "numbers, such as [1.0, -0.5]") {
		c, ok := number(item)
		if !ok || !(math.Abs(c) <= MaxCoupling) {
			r.fail(key, "each entry must be a number from %g to %g, not %s", -MaxCoupling, MaxCoupling, describe(item))
		}
		coefficients = append(coefficients, c)
	}
	return coefficients
}

// Check refuses a theory that no job could have.
func (t Theory) Check() error {
	for _, x := range append([]float64{t.Beta, t.C1, t.M2, t.Lambda}, t.Coefficients...) {
		if !(math.Abs(x) <= MaxCoupling) {
			return fmt.Errorf("the coupling %g is not within ±%g", x, MaxCoupling)
		}
	}
	maxN := MaxN
	if t.Kind == Matrix {
		maxN = MaxMatrixN
	}
	switch {
	case t.Kind != Gauge && t.Kind != Phi4 && t.Kind != Matrix:
		return fmt.Errorf("unknown kind of theory %q", t.Kind)
	case t.Kind == Matrix && (t.Dims != 0 || len(t.Coefficients) < 1 || len(t.Coefficients) > MaxCoefficients):
		return fmt.Errorf("one matrix takes no lattice, and 1 to %d coefficients", MaxCoefficients)
	case t.Kind != Matrix && (t.Dims < 2 || t.Dims > 4):
		return fmt.Errorf("a lattice has 2 to 4 dimensions, not %d", t.Dims)
	case t.Kind == Phi4 && (t.Lambda < 0 || t.Lambda == 0 && t.M2 <= 0):
		return errors.New("phi4 needs lambda > 0, or lambda = 0 and m2 > 0")
	case t.Kind != Phi4 && (t.Group.N < 1 || t.Group.N > maxN || t.Group.Generators() == 0):
		return fmt.Errorf("the group must be from U(1) to U(%d) or from SU(2) to SU(%[1]d), not %v", maxN, t.Group)
	case t.Beta < 0:
		return errors.New("beta is negative")
	}
	return nil
}

// ChangesTarget reports whether a key is a coupling of [theory]. It changes the action but
// not the fields, so a model for one value can be the start of training for another.
func ChangesTarget(key string) bool {
	return slices.Contains(keysOf("theory"), key) && key != "theory.kind" && key != "theory.group"
}
