// Package e2e holds the tests of the whole program.
package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"latflow/cli"
	"latflow/internal/testkit/mpitest"
	"latflow/internal/testkit/need"
)

// The scripts of testdata/script use latflow as a user does. Beside the commands of testscript they have:
//
//	latflow ARGS...                  the program
//	mpirun -np N latflow ARGS...     the MPI launcher, in scripts named mpi_*.txtar
//	status N PROGRAM ARGS...         either of them, which must exit with status N
//	truncate FILE                    drops the second half of a file
//	$JOBS                            the folder of the example jobs
//
// Scripts named mpi_*.txtar are skipped without MPI, and repeated with a second MPI library.

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"latflow": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

func TestScript(t *testing.T) { runScripts(t, false) }

func TestScriptMPI(t *testing.T) {
	need.Tool(t, "MPI", mpitest.Launcher() != nil)
	runScripts(t, true)
}

func runScripts(t *testing.T, mpi bool) {
	files, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	jobs, err := filepath.Abs("../jobs")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: slices.DeleteFunc(files, func(file string) bool { return strings.HasPrefix(filepath.Base(file), "mpi_") != mpi }),
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"mpirun": mpirun, "status": status, "truncate": truncate},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, mpitest.Env(env.Getenv("TMPDIR"))...)
			env.Setenv("JOBS", jobs)
			env.Setenv("LATFLOW_KERNELS", os.Getenv("LATFLOW_KERNELS"))
			return nil
		},
	})
}

// execute runs a program, and returns its exit status.
func execute(ts *testscript.TestScript, words []string) int {
	if words[0] == "mpirun" {
		if mpitest.Launcher() == nil {
			ts.Fatalf("mpirun is for scripts named mpi_*.txtar")
		}
		words = append(mpitest.Launcher(), words[1:]...)
	}
	err := ts.Exec(words[0], words[1:]...)
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func mpirun(ts *testscript.TestScript, negated bool, args []string) {
	if got := execute(ts, append([]string{"mpirun"}, args...)); (got != 0) != negated {
		ts.Fatalf("unexpected exit status %d", got)
	}
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS...")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	if got := execute(ts, args[1:]); got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func truncate(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: truncate FILE")
	}
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}
