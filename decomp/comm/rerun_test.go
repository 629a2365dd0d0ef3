//go:build mpi

package comm

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"latflow/internal/testkit/mpitest"
)

// rankVariable marks a test binary that rerun started.
const rankVariable = "LATFLOW_TEST_RANKS"

// isRank reports whether this process is a rank that rerunCommand started.
func isRank() bool { return os.Getenv(rankVariable) != "" }

// rerunCommand is mpitest.Command for the calling test: each rank runs that test alone,
// with isRank true.
func rerunCommand(t *testing.T, n int) *exec.Cmd {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	cmd := mpitest.Command(t, n, binary, "-test.v", "-test.run="+strings.Join(levels, "/"))
	cmd.Env = append(cmd.Env, rankVariable+"="+strconv.Itoa(n))
	return cmd
}

// rerun runs the calling test again on n ranks, and fails unless all pass. It
// returns true on those ranks and false in the process that started them:
//
//	if !rerun(t, 4) {
//		return
//	}
//	world, err := Start()
func rerun(t *testing.T, n int) bool {
	t.Helper()
	if isRank() {
		return true
	}
	out, err := rerunCommand(t, n).CombinedOutput()
	if passed := strings.Count(string(out), "--- PASS: "+t.Name()+" ("); err != nil || passed != n {
		t.Fatalf("%d of %d ranks passed (launcher: %v):\n%s", passed, n, err, out)
	}
	return false
}
