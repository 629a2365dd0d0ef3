package analysis

import (
	"cmp"
	"slices"
	"strings"

	"latflow/io/table"
)

// Columns of history.csv that are not observables.
const (
	colIndex       = table.Index
	colChain       = table.Chain
	colAccepted    = table.Accepted
	colLogWeight   = "log_weight"
	colDeltaH      = "delta_h"
	proposalPrefix = "proposal_"
)

const expMinusDeltaH = "exp_minus_delta_h"

// rank places a name's family in the table; unknown ones come before the checks.
func rank(name string) int {
	order := []string{"plaquette", "plaquette_s", "plaquette_t", "wilson_", "polyakov", "polyakov_chi", "q", "q2", "chi_top",
		"t0", "w0", "phi", "phi2", "abs_phi", "chi2", "corr_", "m_eff_", "trace"}
	if name == expMinusDeltaH || name == schwingerDyson {
		return len(order) + 1
	}
	if i := slices.IndexFunc(order, func(family string) bool {
		return name == family || strings.HasSuffix(family, "_") && strings.HasPrefix(name, family)
	}); i >= 0 {
		return i
	}
	return len(order)
}

// compareNames orders by family, then with numbers by value: corr_2 comes before corr_10.
func compareNames(a, b string) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), slices.CompareFunc(numbersIn(a), numbersIn(b), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}), cmp.Compare(a, b))
}

func numbersIn(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' })
}
