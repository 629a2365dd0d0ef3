package comm

import (
	"strings"
	"testing"
)

func TestFindLaunch(t *testing.T) {
	const first, alone, unknown = -2, -1, 0
	for _, tc := range []struct {
		name, env string
		copies    int
	}{
		{"shell", "", alone},
		{"sbatch script", "SLURM_JOB_ID=9 SLURM_NTASKS=4 SLURM_PROCID=0", alone},
		{"shell of salloc", "SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=1", 1},
		{"srun", "SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=2", 4},
		{"srun --mpi=pmix", "SLURM_STEP_NUM_TASKS=3 PMIX_RANK=0", 3},
		{"Open MPI", "OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=1", 4},
		{"Open MPI on two Slurm nodes", "OMPI_COMM_WORLD_SIZE=8 SLURM_STEP_NUM_TASKS=1", 8},
		{"MPICH on one Slurm node", "PMI_SIZE=4 PMI_RANK=0 SLURM_STEP_NUM_TASKS=1", 4},
		{"MPICH with -pmi-port", "PMI_PORT=node:4000 PMI_ID=1 SLURM_STEP_NUM_TASKS=1", unknown},
		{"its rank 0", "PMI_PORT=node:4000 PMI_ID=0", first},
		{"PMIx", "PMIX_RANK=1", unknown},
		{"rank 0 of PMIx", "PMIX_RANK=0", first},
		{"rank 0 of PMI", "PMI_RANK=0", first},
		{"PMIx from the shell of salloc", "SLURM_STEP_NUM_TASKS=1 PMIX_RANK=2 PMIX_NAMESPACE=prterun-node-7@1", unknown},
		{"srun --mpi=pmix -n 1", "SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.9.0", 1},
		{"PALS", "PALS_RANKID=3", unknown},
		{"rank 0 of PALS", "PALS_RANKID=0 PALS_LOCAL_SIZE=1", first},
		{"rank 0 of PALS, with others on its node", "PALS_RANKID=0 PALS_LOCAL_SIZE=4 PMIX_RANK=0", unknown},
		{"garbled count", "PMI_SIZE=four", unknown},
	} {
		env := map[string]string{}
		for _, setting := range strings.Fields(tc.env) {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
		l, found := findLaunch(func(name string) string { return env[name] })
		if found != (tc.copies != alone) || found && l.copies != max(tc.copies, 0) || l.first != (tc.copies == first) {
			t.Errorf("%s: got %+v, %t; want %d copies", tc.name, l, found, tc.copies)
		}
	}
}

func TestStartAloneLeavesMPIUntouched(t *testing.T) {
	t.Setenv("SLURM_NTASKS", "4")
	for _, size := range []string{"", "1"} {
		t.Setenv("OMPI_COMM_WORLD_SIZE", size)
		w, err := Start()
		if err != nil {
			t.Fatal(err)
		}
		if w.Size() != 1 || w.NodeRanks != 1 || w.Threads < 1 || w.finalize != nil {
			t.Errorf("got %+v", w)
		}
		w.Close()
	}
}
