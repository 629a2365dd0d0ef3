//go:build !mpi

package comm

import (
	"fmt"
	"strings"
	"testing"
)

func TestStartRefusesCopiesWithoutMPI(t *testing.T) {
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "PMIX_RANK", "PALS_RANKID"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "2")
			_, err := Start()
			if !strings.Contains(fmt.Sprint(err), "built without MPI") || exitStatus(err) != 2 {
				t.Errorf("got %v with status %d", err, exitStatus(err))
			}
		})
	}
}

func TestRankZeroOfAnUnknownCountRunsAlone(t *testing.T) {
	t.Setenv("PMIX_RANK", "0")
	if w, err := Start(); err != nil || w.Size() != 1 {
		t.Errorf("got %+v, %v", w, err)
	}
}
