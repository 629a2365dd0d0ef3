package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"latflow/internal/testkit/need"
)

func TestMakeFindsMPI(t *testing.T) {
	// GNU make before 4.3 runs such a line without a shell, and finds no program named command.
	if plain := regexp.MustCompile(`\$\(shell command [^;\n]*\n`).FindString(readText(t, "../Makefile")); plain != "" {
		t.Errorf("an older make gets nothing from %s", plain)
	}
	need.Program(t, "make")
	dir := t.TempDir()
	for _, name := range []string{"mpicc", "mpirun"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("make", "-C", "..", "-n", "build", "test", "GO=true")
	cmd.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil || strings.Count(string(out), "-tags 'mpi'") != 2 {
		t.Errorf("%v\n%s", err, out)
	}
}
