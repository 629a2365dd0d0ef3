package params

import (
	"math"
	"slices"
	"strings"
)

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
