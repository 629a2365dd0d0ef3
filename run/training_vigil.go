package run

import (
	"slices"
	"sync/atomic"
	"time"

	"latflow/decomp/comm"
)

const (
	// Within a piece of work that has lasted less than this, nobody asks about a stop: the piece ends soon enough.
	shortPiece = 200 * time.Millisecond
	// leastGrace is the time that a first attempt has past its deadline, to do something that a checkpoint keeps.
	leastGrace = 2 * time.Second
)

// A vigil lets training or calibration stop within a piece of work, however long the job makes that.
//
// A deadline gives way to a first piece of progress, but under a vigil only for leastGrace and the time that earlier
// attempts have spent on the same phase. So that allowance doubles with each fruitless attempt, and one of them succeeds.
type vigil struct {
	*session
	stop    func() bool // the session's own
	stopped atomic.Bool // so that no work goes on from a piece that was given up
	piece   time.Time   // when the present one began
}

// keepVigil takes over the session's Stop until end is called.
func (s *session) keepVigil(spentSeconds float64) *vigil {
	v := &vigil{session: s, stop: s.Stop, piece: time.Now()}
	last := slices.MaxFunc([]time.Time{s.Deadline, v.piece}, time.Time.Compare).Add(leastGrace + time.Duration(spentSeconds*float64(time.Second)))
	s.Stop = func() bool {
		if v.stop != nil && v.stop() || !s.Deadline.IsZero() && time.Now().After(last) {
			v.stopped.Store(true)
		}
		return v.stopped.Load()
	}
	return v
}

func (v *vigil) end() { v.Stop = v.stop }

// halted tells any goroutine of this rank whether to give up its piece of work. The next tick or mayGoOn then stops all ranks.
func (v *vigil) halted() bool { return time.Since(v.piece) > shortPiece && v.wantsStop() }

// mayGoOn ends a piece of calibration. A stop saves nothing of that but the time that it has taken. Collective.
func (v *vigil) mayGoOn() error {
	if v.piece = time.Now(); !comm.Any(v.World, v.wantsStop()) {
		return nil
	}
	if err := v.saveCheckpoint(nil); err != nil {
		return err
	}
	return ErrStopped
}

// calibrating runs work under a vigil, which the job's continuous flow obeys too. No ranks may share its lattices.
func (s *session) calibrating(work func(*vigil) error) error {
	v := s.keepVigil(s.saved.Facts.Seconds.Thermalize)
	defer v.end()
	if flow := s.continuousFlow(); flow != nil {
		flow.Halt = v.halted
		defer func() { flow.Halt = nil }()
	}
	return work(v)
}
