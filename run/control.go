package run

import (
	"cmp"
	"syscall"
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
	// This attempt has made progress once it has advanced a sampler, or logged more iterations of training than it found.
	advanced bool
	found    int
	// worked is this rank's processor time by account, until settleCosts takes it; cpu is that clock's reading at since.
	worked map[*float64]float64
	cpu    float64
}

func (c *control) start(iterations int) {
	now := time.Now()
	c.since, c.lastTick, c.lastSave, c.found = now, now, now, iterations
}

// processSeconds is the processor time of all threads of this process.
func processSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// expectFile allows for saving so many bytes on a slow disk, before any save has been timed.
func (c *control) expectFile(bytes int64) {
	const bytesPerSecond = 100e6
	c.saveTakes = max(c.saveTakes, time.Duration(float64(bytes)/bytesPerSecond*float64(time.Second)))
}

// saved notes a save that began at the given time.
func (c *control) saved(began time.Time) {
	now := time.Now()
	c.lastSave, c.lastTick, c.saveTakes = now, now, max(c.saveTakes, now.Sub(began))
}

// settle adds the time since it was last called to the account.
func (c *control) settle() {
	now, cpu := time.Now(), processSeconds()
	if c.account != nil {
		*c.account += now.Sub(c.since).Seconds()
		c.worked[c.account] += cpu - c.cpu
	}
	c.since, c.cpu = now, cpu
}

// settleCosts brings the run's seconds and core-seconds up to date. Collective.
func (s *session) settleCosts() {
	c, facts := &s.control, &s.saved.Facts
	c.settle()
	microseconds := []int64{int64(1e6 * c.worked[&facts.Seconds.Train]), int64(1e6 * c.worked[&facts.Seconds.Sample])}
	clear(c.worked)
	s.World.SumInt64(microseconds)
	facts.CoreSeconds.Train += float64(microseconds[0]) / 1e6
	facts.CoreSeconds.Sample += float64(microseconds[1]) / 1e6
}

// charge sends the time from now on to an account, or with nil, to none.
func (c *control) charge(account *float64) {
	c.settle()
	if c.account = account; c.worked == nil {
		c.worked = map[*float64]float64{}
	}
}

func vote(yes bool) int64 {
	if yes {
		return 1
	}
	return 0
}

// wantsStop asks this rank alone. It leaves twice the time that the next step and a save should need.
func (s *session) wantsStop() bool {
	c := &s.control
	progressed := c.advanced || len(s.saved.TrainingLog) > c.found
	return s.Stop != nil && s.Stop() || progressed && !s.Deadline.IsZero() && time.Until(s.Deadline) <= 2*(c.longest+c.saveTakes)
}

// tick is called between steps, with this rank's error if it has one. The ranks decide together
// whether to fail, to save a checkpoint, or to save one and return ErrStopped. Collective.
func (s *session) tick(failure error, save func() error) error {
	c, now, failure := &s.control, time.Now(), cmp.Or(failure, s.folder.lost())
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
	if c.saved(now); stop {
		return ErrStopped
	}
	return nil
}
