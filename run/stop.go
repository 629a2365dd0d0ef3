package run

import (
	"cmp"
	"time"

	"latflow/decomp/comm"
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
	if c.saved(now); stop {
		return ErrStopped
	}
	return nil
}
