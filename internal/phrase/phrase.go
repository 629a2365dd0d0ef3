// Package phrase words the small things that many messages hold.
package phrase

import (
	"fmt"
	"strings"
)

// Count gives "1 step" or "2 steps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Extents gives "4x4x8", with the given sign between the numbers.
func Extents(size []int, times string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(size), "[]"), " ", times)
}

// Optional formats a number, and gives nothing for one that is missing.
func Optional(format string, x *float64) string {
	if x == nil {
		return ""
	}
	return fmt.Sprintf(format, *x)
}
