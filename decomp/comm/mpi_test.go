//go:build mpi

package comm

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func start(t *testing.T) *World {
	w, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// storm sends Go's preemption signal to this process until the test ends.
func storm(t *testing.T) {
	go func() {
		for t.Context().Err() == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGURG)
			time.Sleep(200 * time.Microsecond)
		}
	}()
}

func TestMPIConforms(t *testing.T) {
	if !rerun(t, 4) {
		return
	}
	storm(t)
	w := start(t)
	defer w.Close()
	expect(t, w, "size", w.Size(), 4)
	expect(t, w, "ranks on the node", w.NodeRanks, 4)
	expect(t, w, "rank on the node", w.NodeRank, w.Rank())
	expect(t, w, "threads are a share", w.Threads >= 1 && w.Threads <= max(1, runtime.NumCPU()/4), true)
	expect(t, w, "library is named", strings.Contains(w.Library, "MPI"), true)
	conform(t, w)

	// Three ranks and one, with every long message cut up as one past 2³¹ is.
	part := w.Split(w.Rank()/3, 0)
	defer part.Free()
	part.(*mpiComm).maxCount = 1000
	conform(t, part)
}

func TestMPIStepDoesNotAllocate(t *testing.T) {
	if !rerun(t, 2) {
		return
	}
	w := start(t)
	defer w.Close()
	out, in, rs, sum := offHeap(t, 64), offHeap(t, 64), make([]Request, 2), make([]int64, 4)
	allocations := testing.AllocsPerRun(20, func() {
		rs[0], rs[1] = w.Irecv(in, 1-w.Rank(), 0), w.Isend(out, 1-w.Rank(), 0)
		w.Test(rs)
		w.Wait(rs)
		w.SumInt64(sum)
	})
	expect(t, w, "allocations", allocations, 0)
}

func TestMPIAbortEndsAllRanks(t *testing.T) {
	if isRank() {
		w := start(t)
		if w.Rank() == 1 {
			w.Abort(7)
		}
		w.Barrier()
		return
	}
	out, err := rerunCommand(t, 2).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 {
		t.Errorf("got %v, want status 7:\n%s", err, out)
	}
}

func TestMPIRefusesForeignLauncher(t *testing.T) {
	if !isRank() {
		// Debian's names; the test is skipped where they are missing.
		foreign := "mpirun.openmpi"
		if strings.Contains(library(), "Open MPI") {
			foreign = "mpirun.mpich"
		}
		t.Setenv("MPIRUN", foreign)
	}
	if !rerun(t, 2) {
		return
	}
	_, err := Start()
	if exitStatus(err) != 2 || !strings.Contains(err.Error(), "2 copies") || !strings.Contains(err.Error(), library()) {
		t.Errorf("got %v", err)
	}
}

func TestMPIAcceptsOneRankOfAnUnknownCount(t *testing.T) {
	if !rerun(t, 1) {
		return
	}
	w := &World{Comm: Self()}
	node, err := w.connect(launch{first: true})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	defer node.Free()
	expect(t, w, "size", w.Size(), 1)
}
