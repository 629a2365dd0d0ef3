// Package need ends the tests that lack a tool, and never in silence.
//
// Such a test is skipped, and what it lacks is added to the file $LATFLOW_TEST_SKIPS, which make test
// prints. But if $LATFLOW_TEST_MAY_LACK is set, as in .ci/run, it fails unless that lists the tool.
package need

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Tool ends the test unless the tool, whose name is one word, is present.
func Tool(t testing.TB, name string, present bool) {
	t.Helper()
	if present {
		return
	}
	if excused, strict := os.LookupEnv("LATFLOW_TEST_MAY_LACK"); strict && !slices.Contains(strings.Fields(excused), name) {
		t.Fatalf("this test needs %s, which LATFLOW_TEST_MAY_LACK does not list", name)
	}
	if list, err := os.OpenFile(os.Getenv("LATFLOW_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		defer list.Close()
		fmt.Fprintf(list, "skipped for lack of %s: %s\n", name, t.Name())
	}
	t.Skip("this test needs", name) //nolint:forbidigo // the one place
}

// Program ends the test unless the program is on the PATH.
func Program(t testing.TB, name string) {
	t.Helper()
	_, err := exec.LookPath(name)
	Tool(t, name, err == nil)
}

// Configs returns the folder of configurations that other programs wrote, or ends the test.
func Configs(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("LATFLOW_TEST_CONFIGS")
	Tool(t, "LATFLOW_TEST_CONFIGS", dir != "")
	return dir
}
