package run

import (
	"cmp"
	"sync/atomic"
	"time"

	"latflow/decomp/comm"
	"latflow/io/runfolder"
	"latflow/machine"
)

// wantsStop asks this rank alone. It leaves twice the time that the next step and a save should need.
func (s *session) wantsStop() bool {
	c := &s.clock
	return s.Stop != nil && s.Stop() || c.advanced && !s.Deadline.IsZero() && time.Until(s.Deadline) <= 2*(c.longest+c.saveTakes)
}

// tick is called between steps, with this rank's error if it has one, and its way to ask about a stop. The ranks
// decide together whether to fail, to save a checkpoint, or to save one and return ErrStopped. Collective.
func (s *session) tick(failure error, wantsStop func() bool, save func() error) error {
	c, now, failure := &s.clock, time.Now(), cmp.Or(failure, s.folder.Lost())
	c.longest, c.lastTick = max(c.longest, now.Sub(c.lastTick)), now
	stop, due := wantsStop(), now.Sub(c.lastSave).Seconds() >= s.job.Output.CheckpointSeconds
	if !comm.Any(s.World, failure != nil || stop || due) {
		return nil
	}
	if err := comm.Agree(s.World, failure); err != nil {
		return err
	}
	stop = comm.Any(s.World, stop)
	if err := save(); err != nil {
		return err
	}
	c.saved(now)
	if stop {
		return ErrStopped
	}
	return nil
}

const (
	// Within a piece of work that has lasted less than this, nobody asks about a stop: the piece ends soon enough.
	shortPiece = 200 * time.Millisecond
	// leastGrace is the time that a first attempt has past its deadline, to do something that a checkpoint keeps.
	leastGrace = 2 * time.Second
)

// A vigil is the host of training and calibration. It lets them stop within a piece of work, however long the job makes that.
//
// A deadline gives way to a first piece of progress, but under a vigil only for leastGrace and the time that earlier
// attempts have spent on the same phase. So that allowance doubles with each fruitless attempt, and one of them succeeds.
type vigil struct {
	Progress
	*machine.Placement
	s       *session
	last    time.Time   // at which that allowance ends
	stopped atomic.Bool // so that no work goes on from a piece that was given up
	piece   time.Time   // when the present one began
}

func (s *session) newVigil(spentSeconds float64) *vigil {
	now, allowance := time.Now(), leastGrace+time.Duration(spentSeconds*float64(time.Second))
	return &vigil{Progress: s.Progress, Placement: s.place, s: s, piece: now, last: now.Add(max(s.Deadline.Sub(now), 0) + allowance)}
}

func (v *vigil) wantsStop() bool {
	if v.s.wantsStop() || !v.s.Deadline.IsZero() && time.Now().After(v.last) {
		v.stopped.Store(true)
	}
	return v.stopped.Load()
}

func (v *vigil) Halted() bool { return time.Since(v.piece) > shortPiece && v.wantsStop() }

// MayGoOn saves nothing of calibration but the time that it has taken.
func (v *vigil) MayGoOn() error {
	if v.piece = time.Now(); !comm.Any(v.s.World, v.wantsStop()) {
		return nil
	}
	return cmp.Or(v.store(), ErrStopped)
}

// store writes a checkpoint without a sampler. Collective.
func (v *vigil) store() error {
	v.s.clock.settleCosts(v.s.World, v.s.facts())
	return v.s.ledger.Store(runfolder.CheckpointFile, &v.s.ledger.Saved, nil)
}
