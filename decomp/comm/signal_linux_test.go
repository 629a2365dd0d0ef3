//go:build mpi

package comm

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

func TestMPILeavesSignalsToGo(t *testing.T) {
	if !rerun(t, 2) {
		return
	}
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGUSR1, syscall.SIGTERM)
	check := func() {
		for _, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM} {
			// Aimed at this thread, the signal lands on a goroutine's stack,
			// which only Go's own handler survives.
			if err := syscall.Tgkill(os.Getpid(), syscall.Gettid(), sig); err != nil {
				t.Error(err)
			}
			select {
			case <-caught:
			case <-time.After(20 * time.Second):
				t.Errorf("%v was lost", sig)
			}
		}
		defer func() {
			if recover() == nil {
				t.Error("SIGSEGV did not become a panic")
			}
		}()
		var missing *World
		t.Log(missing.Threads)
	}
	w := start(t)
	check()
	w.Close()
	check()
}
