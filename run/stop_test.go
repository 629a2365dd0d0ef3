package run

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"latflow/decomp/comm"
	"latflow/io/runfolder"
)

// Each job would take hours to get to the end of the piece of work in which it is stopped.
const (
	endlessSteps = "seed=0 lattice.size=[16,16] theory.group=su3 theory.beta=1e6 flow.order=3 train.method=none flow.steps=100000"
	endlessPilot = "seed=0 lattice.size=[12,12] theory.group=su3 theory.beta=1e6 prior.beta=1 prior.stages=9 flow.order=3 train.minutes=1e-9 flow.steps=100000"
	endlessBatch = "seed=0 lattice.size=[16,16] theory.group=su3 theory.beta=1e6 flow.kind=coupling train.size=[16,16] flow.layers=1 train.batch=1048576"
)

func TestAStopCutsEndlessWorkShort(t *testing.T) {
	for name, keys := range map[string]string{"steps": endlessSteps, "pilot": endlessPilot, "coupling flow": endlessBatch} {
		t.Run(name, func(t *testing.T) {
			// No job has asked so often when that piece begins.
			if err := newTrial(t, keys).attempt(2, stopAfter(12)); !errors.Is(err, ErrStopped) {
				t.Error(err)
			}
		})
	}
}

func TestADeadlineCutsEndlessWorkShort(t *testing.T) {
	trial := newTrial(t, endlessSteps)
	if err := trial.attempt(1, Options{Deadline: time.Now()}); !errors.Is(err, ErrStopped) {
		t.Fatal(err)
	}
	saved, err := runfolder.ReadCheckpoint(comm.Self(), filepath.Join(trial.dir, runfolder.CheckpointFile))
	if trial.must(err); saved.Facts.Seconds.Thermalize < leastGrace.Seconds() {
		t.Errorf("the next attempt gains only %g s", saved.Facts.Seconds.Thermalize)
	}
}

func TestAHopelessFlowEndsItsSearchForSteps(t *testing.T) {
	job := newTrial(t, planeJob+"theory.beta=1e6 flow.order=0 train.method=none sample.count=8").finish().read(runfolder.JobFile)
	if !strings.Contains(job, "\nsteps = 48\n") {
		t.Error(job)
	}
}
