package comm

import (
	"fmt"
	"strconv"
	"strings"
)

// launch is what the environment says about how this process was started.
type launch struct {
	launcher string
	variable string // that betrays it
	copies   int    // 0 if the launcher does not say
	// first says that this is rank 0 of a launcher that gives no count, so that it may be the only copy. If
	// nothing connects it, it runs alone; any other copies refuse, and leave it the folder.
	first  bool
	advice string // for a build whose MPI does not connect
}

// findLaunch recognises a launcher by the variables that it gives its ranks.
//
// The order matters. An mpirun inside a Slurm job starts its daemons with srun,
// so its ranks inherit a step that counts nodes. And only a step counts: the
// shell of sbatch has SLURM_NTASKS and SLURM_PROCID, yet runs a command once.
// A launcher that is started from a step of one task, such as the shell of
// salloc, passes that step's variables on as well.
func findLaunch(getenv func(string) string) (l launch, found bool) {
	const (
		sameMPI = "use the launcher that belongs to that MPI, or rebuild with the launcher's (make MPICC=...)"
		srun    = "give srun an --mpi= type that this MPI supports (pmix for Open MPI, pmi2 for MPICH; see srun --mpi=list), " +
			"or use mpirun; for one copy in an interactive step, use mpirun -np 1"
	)
	for _, known := range []struct {
		launcher, variable string
		rank               string // holds the rank, if variable is not the number of copies
		advice             string
	}{
		{"Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "", sameMPI},
		{"a PMI launcher (MPICH's mpirun, srun --mpi=pmi2)", "PMI_SIZE", "", sameMPI},
		{"MPICH's mpirun", "PMI_PORT", "PMI_ID", sameMPI},
		{"srun", "SLURM_STEP_NUM_TASKS", "", srun},
		{"Cray's PALS", "PALS_RANKID", "PALS_RANKID", sameMPI},
		{"a PMIx launcher", "PMIX_RANK", "PMIX_RANK", sameMPI},
		{"a PMI launcher", "PMI_RANK", "PMI_RANK", sameMPI},
	} {
		value := getenv(known.variable)
		if value == "" {
			continue
		}
		l, found = launch{launcher: known.launcher, variable: known.variable, advice: known.advice}, true
		if known.rank != "" {
			onNode, _ := strconv.Atoi(getenv("PALS_LOCAL_SIZE"))
			l.first = getenv(known.rank) == "0" && onNode <= 1
		} else if n, err := strconv.Atoi(value); err == nil && n > 0 {
			l.copies = n
		}
		if l.launcher != "srun" || l.copies != 1 || strings.HasPrefix(getenv("PMIX_NAMESPACE"), "slurm.pmix.") {
			break
		}
	}
	return l, found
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
