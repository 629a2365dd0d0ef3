package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"latflow/measure"
	"latflow/measure/stats"
)

// A quantity is a result with the estimate of its own series.
type quantity struct {
	measure.Quantity
	estimate stats.Estimate
	verdict  stats.Verdict
	// rareError is for Q and Q² when Q ≠ 0 is too rare to measure a variance: the error from the exact one.
	rareError float64
}

type quantities map[string]*quantity

func diagnose(q measure.Quantity) *quantity {
	estimate, verdict := stats.Diagnose(q.Chain)
	return &quantity{Quantity: q, estimate: estimate, verdict: verdict}
}

func diagnoseAll(measured measure.Quantities) quantities {
	q := quantities{}
	for name, x := range measured {
		q[name] = diagnose(*x)
	}
	return q
}

func (q *quantity) tooShort() bool {
	return q.verdict == stats.ShortRun || q.verdict == stats.ShortChains
}

// sortedNames puts the names of results in the order of a summary: by family, and then by the value of their numbers,
// so that corr_2 comes before corr_10. Those that no observable describes come just before the identities.
func sortedNames[V any](results map[string]V) []string {
	families := measure.Results()
	identities := slices.IndexFunc(families, func(t measure.Traits) bool { return t.Identity })
	families = slices.Insert(families, identities, measure.Traits{})
	rank := func(name string) int {
		family := measure.TraitsOf(name).Name
		return slices.IndexFunc(families, func(t measure.Traits) bool { return t.Name == family })
	}
	byValue := func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) }
	return slices.SortedFunc(maps.Keys(results), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), slices.CompareFunc(numbersIn(a), numbersIn(b), byValue), cmp.Compare(a, b))
	})
}

func numbersIn(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' })
}
