package comm

import (
	"fmt"
	"strconv"
)

// launch is what the environment says about how this process was started.
type launch struct {
	launcher string
	variable string // that betrays it
	copies   int    // 0 if the launcher does not say
	advice   string // for a build whose MPI does not connect
}

// findLaunch recognises a launcher by the variables that it gives its ranks.
//
// The order matters. An mpirun inside a Slurm job starts its daemons with srun,
// so its ranks inherit a step that counts nodes. And only a step counts: the
// shell of sbatch has SLURM_NTASKS and SLURM_PROCID, yet runs a command once.
func findLaunch(getenv func(string) string) (l launch, found bool) {
	const (
		sameMPI = "use the launcher that belongs to that MPI, or rebuild with the launcher's (make MPICC=...)"
		srun    = "give srun an --mpi= type that this MPI supports (pmix for Open MPI, pmi2 for MPICH; see srun --mpi=list), " +
			"or use mpirun; for one copy in an interactive step, use mpirun -np 1"
	)
	for _, known := range []struct {
		launcher, variable string
		counts             bool // the variable is the number of copies
		advice             string
	}{
		{"Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", true, sameMPI},
		{"a PMI launcher (MPICH's mpirun, srun --mpi=pmi2)", "PMI_SIZE", true, sameMPI},
		{"MPICH's mpirun", "PMI_PORT", false, sameMPI},
		{"srun", "SLURM_STEP_NUM_TASKS", true, srun},
		{"a PMIx launcher", "PMIX_RANK", false, sameMPI},
		{"a PMI launcher", "PMI_RANK", false, sameMPI},
	} {
		value := getenv(known.variable)
		if value == "" {
			continue
		}
		l = launch{launcher: known.launcher, variable: known.variable, advice: known.advice}
		if n, err := strconv.Atoi(value); known.counts && err == nil && n > 0 {
			l.copies = n
		}
		return l, true
	}
	return launch{}, false
}

// refuse is the error for copies that would each do the whole job, into the
// same folder.
func (l launch) refuse(cause string) error {
	copies := "an unknown number of"
	if l.copies > 0 {
		copies = strconv.Itoa(l.copies)
	}
	const badUsage = 2
	return statusError{
		fmt.Sprintf("%s started %s copies of this program (%s is set), but %s", l.launcher, copies, l.variable, cause),
		badUsage,
	}
}
