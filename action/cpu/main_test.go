package cpu_test

import (
	"errors"
	"flag"
	"os"
	"testing"
)

// TestMain seeds the property tests and keeps them short, unless -rapid.seed or -rapid.checks is given.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
