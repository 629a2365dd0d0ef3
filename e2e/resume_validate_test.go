//go:build validate

package e2e

import (
	"os"
	"os/exec"
	"testing"

	"latflow/internal/testkit/mpitest"
)

func TestValidateFiftyKills(t *testing.T) { killedRuns(t, 50, 1, 2, 4, 2, 1, 3) }

func TestValidateSlurm(t *testing.T) {
	if _, err := exec.LookPath("slurmctld"); err != nil || os.Geteuid() != 0 || mpitest.Launcher() == nil {
		t.Skip("needs root, slurm-wlm, munge and Open MPI")
	}
	program, err := exec.LookPath("latflow")
	succeed(t, err)
	out, err := exec.Command("../.ci/slurm", program).CombinedOutput()
	t.Logf("%s", out)
	succeed(t, err)
}
