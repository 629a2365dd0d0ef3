//go:build validate

package e2e

import (
	"os"
	"os/exec"
	"testing"

	"latflow/internal/testkit/mpitest"
	"latflow/internal/testkit/need"
)

func TestValidateFiftyKills(t *testing.T) { killedRuns(t, 50, 1, 2, 4, 2, 1, 3) }

func TestValidateSlurm(t *testing.T) {
	need.Program(t, "slurmctld")
	need.Tool(t, "root", os.Geteuid() == 0)
	need.Tool(t, "MPI", mpitest.Launcher() != nil)
	program, err := exec.LookPath("latflow")
	succeed(t, err)
	out, err := exec.Command("../.ci/slurm", program).CombinedOutput()
	t.Logf("%s", out)
	succeed(t, err)
}
