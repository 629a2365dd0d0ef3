package run

import (
	"time"

	"latflow/decomp/comm"
)

// control keeps a run's clocks.
type control struct {
	account   *float64 // the seconds to which time is being charged
	since     time.Time
	lastTick  time.Time
	lastSave  time.Time
	longest   time.Duration // between ticks
	saveTakes time.Duration
	votes     [3]int64
}

func (c *control) start() {
	now := time.Now()
	c.since, c.lastTick, c.lastSave = now, now, now
}

// settle adds the time since it was last called to the account.
func (c *control) settle() {
	now := time.Now()
	if c.account != nil {
		*c.account += now.Sub(c.since).Seconds()
	}
	c.since = now
}

// charge sends the time from now on to an account, or with nil, to none.
func (c *control) charge(account *float64) {
	c.settle()
	c.account = account
}

func vote(yes bool) int64 {
	if yes {
		return 1
	}
	return 0
}

// wantsStop asks this rank alone.
func (s *session) wantsStop() bool {
	return s.Stop != nil && s.Stop(2*(s.control.longest+s.control.saveTakes))
}

// tick is called between steps, with this rank's error if it has one. The ranks decide together
// whether to fail, to save a checkpoint, or to save one and return ErrStopped. Collective.
func (s *session) tick(failure error, save func() error) error {
	c, now := &s.control, time.Now()
	c.longest, c.lastTick = max(c.longest, now.Sub(c.lastTick)), now
	c.votes = [3]int64{vote(failure != nil), vote(s.wantsStop()), vote(now.Sub(c.lastSave).Seconds() >= s.job.Output.CheckpointSeconds)}
	if s.World.Size() > 1 {
		s.World.SumInt64(c.votes[:])
	}
	failed, stop, due := c.votes[0] > 0, c.votes[1] > 0, c.votes[2] > 0
	if failed {
		return comm.Agree(s.World, failure)
	}
	if !stop && !due {
		return nil
	}
	if err := save(); err != nil {
		return err
	}
	c.lastSave, c.lastTick = time.Now(), time.Now()
	c.saveTakes = max(c.saveTakes, c.lastSave.Sub(now))
	if stop {
		return ErrStopped
	}
	return nil
}
