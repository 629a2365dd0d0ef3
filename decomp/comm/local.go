package comm

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// Self returns a communicator of one rank. Its Abort exits the process.
func Self() Comm {
	return &twin{group: newGroup(newMachine(1), 1), alone: true}
}

// Local runs body on n ranks, each a goroutine, and waits for them all.
//
// It is as strict as an MPI may be: a send completes only once its receive is
// posted, and every collective call waits for all ranks. Where MPI would hang
// or corrupt data, Local stops the ranks and returns an error. The result is
// the first panic or Abort; failing that, the lowest rank's error; failing
// that, a deadlock.
func Local(n int, body func(Comm) error) error {
	if n < 1 {
		return fmt.Errorf("comm: cannot run on %d ranks", n)
	}
	m := newMachine(n)
	world := newGroup(m, n)
	errs := make([]error, n)
	var ranks sync.WaitGroup
	for rank := range n {
		ranks.Go(func() {
			defer m.leave()
			defer func() {
				if p := recover(); p != nil {
					m.stop(fmt.Errorf("rank %d: panic: %v\n%s", rank, p, debug.Stack()))
				}
			}()
			errs[rank] = body(&twin{group: world, rank: rank})
		})
	}
	ranks.Wait()
	if m.fault == nil || errors.Is(m.fault, errDeadlock) {
		for _, err := range errs {
			if err != nil {
				return err
			}
		}
	}
	return m.fault
}

var errDeadlock = errors.New("comm: deadlock: every running rank waits for a call that no rank makes")

// machine schedules the ranks of one Local call. Its lock guards all their
// groups, which lets it see when every rank is blocked.
type machine struct {
	sync.Mutex
	changed *sync.Cond
	running int   // ranks that have not returned
	blocked int   // ranks that have found nothing to do since the last change
	fault   error // why the ranks must stop
}

func newMachine(ranks int) *machine {
	m := &machine{running: ranks}
	m.changed = sync.NewCond(m)
	return m
}

// notify wakes the blocked ranks. The caller holds the lock.
func (m *machine) notify() {
	m.blocked = 0
	m.changed.Broadcast()
}

func (m *machine) leave() {
	m.Lock()
	defer m.Unlock()
	m.running--
	m.notify()
}

func (m *machine) stop(fault error) {
	m.Lock()
	defer m.Unlock()
	if m.fault == nil {
		m.fault = fault
	}
	m.notify()
}

// twin is one rank's end of an in-process group.
type twin struct {
	*group
	rank  int
	alone bool // made by Self: no Local call is there to take a fault
}

func (c *twin) Rank() int { return c.rank }
func (c *twin) Size() int { return c.size }
func (c *twin) Free()     {}

func (c *twin) Abort(status int) {
	if c.alone {
		os.Exit(status)
	}
	c.stop(statusError{fmt.Sprintf("comm: aborted with status %d", status), status})
	runtime.Goexit()
}

// await blocks until ready holds. The caller holds the lock and has deferred
// its release.
func (c *twin) await(ready func() bool) {
	for !ready() {
		c.blocked++
		if c.blocked == c.running && c.fault == nil {
			c.fault = errDeadlock
			c.notify()
		}
		c.quitOnFault()
		c.changed.Wait()
	}
}

// quitOnFault ends this rank if the run has failed. As under MPI, the rank
// cannot recover from that.
func (c *twin) quitOnFault() {
	switch {
	case c.fault == nil:
	case c.alone:
		panic(c.fault)
	default:
		runtime.Goexit()
	}
}

// group is the state that the ranks of one communicator share.
type group struct {
	*machine
	size      int
	unmatched map[route][]*transfer // oldest first; all sends or all receives
	meeting   *meeting              // the collective call that ranks are entering
}

func newGroup(m *machine, size int) *group {
	return &group{machine: m, size: size, unmatched: map[route][]*transfer{}}
}
