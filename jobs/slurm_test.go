package jobs

import (
	"os/exec"
	"strings"
	"testing"

	"latflow/internal/testkit/need"
)

// slurm stands in for a Slurm whose job is stopped once. As in the real squeue, a variable may filter the job out.
const slurm = `
squeue() {
	[[ -n ${SQUEUE_STATES-}${SQUEUE_PARTITION-}${SLURM_CLUSTERS-} ]] && return
	case $* in *%L) echo "$LEFT" ;; *%T) echo RUNNING ;; esac
}
srun() { echo "srun $*;"; return 75; }
scontrol() { echo "scontrol $*"; }
export -f squeue srun scontrol
SLURM_JOB_ID=7 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 bash "$0" job.toml
`

func TestScriptsGetTheirTimeLimitAndRequeue(t *testing.T) {
	need.Program(t, "bash")
	for _, script := range []string{"slurm-run.sh", "slurm-array.sh", "slurm-gpu.sh"} {
		for env, limit := range map[string]string{
			"LEFT=1:00:00": "1:00:00",
			"LEFT=2-01:00:00 SQUEUE_STATES=PENDING SQUEUE_PARTITION=other SLURM_CLUSTERS=other": "2-01:00:00",
			"LEFT=":        "UNLIMITED",
			"LEFT=INVALID": "UNLIMITED",
		} {
			cmd := exec.Command("bash", "-c", slurm, script)
			cmd.Env = append(cmd.Environ(), strings.Fields(env)...)
			out, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != 75 || !strings.Contains(string(out), "--time-limit "+limit+";\nscontrol requeue 7") {
				t.Errorf("%s with %s: %v\n%s", script, env, err, out)
			}
		}
	}
}
