// Package property makes the property tests of a package repeatable. Only tests import it.
package property

import (
	"flag"
	"testing"

	_ "pgregory.net/rapid" // defines the flag
)

// Main is a TestMain that seeds the property tests, unless -rapid.seed is given.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
