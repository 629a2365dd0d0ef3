// Package finite tells ordinary numbers from NaN and the infinities.
package finite

import (
	"math"
	"slices"
)

// All reports whether every x is finite.
func All(x ...float64) bool {
	return !slices.ContainsFunc(x, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}
