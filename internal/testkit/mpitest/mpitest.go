// Package mpitest starts tests and programs on several MPI ranks.
//
// The launcher is $MPIRUN, which may include arguments, or else mpirun. Tests
// are skipped without it, or without the build tag mpi. Give them a name that
// contains MPI: those are repeated with a second MPI library.
package mpitest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"latflow/internal/testkit/need"
)

// timeout ends ranks that hang.
const timeout = 3 * time.Minute

// Launcher returns the words that precede "-np N program", or nil if this
// build cannot run on several ranks.
func Launcher() []string {
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("MPIRUN")), "mpirun"))
	path, err := exec.LookPath(words[0])
	if !builtWithMPI || err != nil {
		return nil
	}
	words[0] = path
	return words
}

// Env returns the NAME=value settings with which Open MPI runs any number of
// ranks on a small, busy machine, as root too. Other launchers ignore them.
// Open MPI keeps its own files in dir: launchers that start together would
// race to create and remove a shared folder.
func Env(dir string) []string {
	return []string{
		"OMPI_ALLOW_RUN_AS_ROOT=1",
		"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_mpi_yield_when_idle=1",
		// Open MPI 4
		"OMPI_MCA_rmaps_base_oversubscribe=1",
		"OMPI_MCA_hwloc_base_binding_policy=none",
		"OMPI_MCA_orte_tmpdir_base=" + dir,
		// Open MPI 5
		"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
		"PRTE_MCA_hwloc_default_binding_policy=none",
	}
}

// Command returns a command that runs program on n ranks, or skips the test.
// The ranks are stopped if they outlast the test or three minutes.
func Command(t testing.TB, n int, program string, args ...string) *exec.Cmd {
	t.Helper()
	launcher := Launcher()
	need.Tool(t, "MPI", launcher != nil)
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, launcher[0], slices.Concat(launcher[1:], []string{"-np", strconv.Itoa(n), program}, args)...)
	cmd.Env = append(os.Environ(), Env(t.TempDir())...)
	// A launcher takes its ranks with it on SIGTERM, but cannot on SIGKILL.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
