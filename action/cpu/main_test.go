package cpu_test

import (
	"flag"
	"testing"

	"latflow/internal/testkit/property"
)

// TestMain also keeps the property tests short, unless -rapid.checks is given.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.checks", "40"); err != nil {
		panic(err)
	}
	property.Main(m)
}
