package run

import (
	"syscall"
	"time"

	"latflow/decomp/comm"
	"latflow/io/runfolder"
)

// A clock keeps a run's times: what each part has cost, and how much notice a stop needs.
type clock struct {
	account   *float64 // the seconds to which time is being charged
	since     time.Time
	lastTick  time.Time
	lastSave  time.Time
	longest   time.Duration // between ticks
	saveTakes time.Duration
	// advanced says that this attempt has done something that a checkpoint keeps.
	advanced bool
	// worked is this rank's processor time by account, until settleCosts takes it; cpu is that clock's reading at since.
	worked map[*float64]float64
	cpu    float64
}

func (c *clock) start() {
	now := time.Now()
	c.since, c.lastTick, c.lastSave, c.worked = now, now, now, map[*float64]float64{}
}

// processSeconds is the processor time of all threads of this process.
func processSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// expectFile allows for saving so many bytes on a slow disk, before any save has been timed.
func (c *clock) expectFile(bytes int64) {
	const bytesPerSecond = 100e6
	c.saveTakes = max(c.saveTakes, time.Duration(float64(bytes)/bytesPerSecond*float64(time.Second)))
}

// saved notes a save that began at the given time.
func (c *clock) saved(began time.Time) {
	now := time.Now()
	c.lastSave, c.lastTick, c.saveTakes = now, now, max(c.saveTakes, now.Sub(began))
}

// settle adds the time since it was last called to the account.
func (c *clock) settle() {
	now, cpu := time.Now(), processSeconds()
	if c.account != nil {
		*c.account += now.Sub(c.since).Seconds()
		c.worked[c.account] += cpu - c.cpu
	}
	c.since, c.cpu = now, cpu
}

// settleCosts brings the run's seconds and core-seconds up to date. Collective.
func (c *clock) settleCosts(world comm.Comm, facts *runfolder.Facts) {
	c.settle()
	microseconds := []int64{int64(1e6 * c.worked[&facts.Seconds.Train]), int64(1e6 * c.worked[&facts.Seconds.Sample])}
	clear(c.worked)
	world.SumInt64(microseconds)
	facts.CoreSeconds.Train += float64(microseconds[0]) / 1e6
	facts.CoreSeconds.Sample += float64(microseconds[1]) / 1e6
}

// charge sends the time from now on to an account, or with nil, to none.
func (c *clock) charge(account *float64) {
	c.settle()
	c.account = account
}

// transfer moves a time that has just passed from the present account to another.
func (c *clock) transfer(took time.Duration, account *float64) {
	took = min(took, time.Since(c.since))
	*account, c.since = *account+took.Seconds(), c.since.Add(took)
}
