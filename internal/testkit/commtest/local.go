// Package commtest runs several ranks in one process, with the semantics of MPI.
package commtest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"latflow/decomp/comm"
)

// Local runs body on n ranks, each a goroutine, and waits for them all.
//
// It is as strict as an MPI may be: a send completes only once its receive is
// posted, and every collective call waits for all ranks. Where MPI would hang
// or corrupt data, Local stops the ranks and returns an error. The result is
// the first panic or Abort; failing that, the lowest rank's error; failing
// that, a deadlock.
func Local(n int, body func(comm.Comm) error) error {
	if n < 1 {
		return fmt.Errorf("comm: cannot run on %d ranks", n)
	}
	m := &machine{running: n, pending: map[comm.Request]bool{}}
	m.changed = sync.NewCond(m)
	world := newGroup(m, n)
	errs := make([]error, n)
	var ranks sync.WaitGroup
	for rank := range n {
		ranks.Go(func() {
			defer func() {
				m.Lock()
				defer m.Unlock()
				if p := recover(); p != nil {
					m.stop(fmt.Errorf("rank %d: panic: %v\n%s", rank, p, debug.Stack()))
				}
				m.running--
				m.notify()
			}()
			errs[rank] = body(&twin{group: world, rank: rank})
		})
	}
	ranks.Wait()
	if m.fault == nil || errors.Is(m.fault, errDeadlock) {
		return cmp.Or(cmp.Or(errs...), m.fault)
	}
	return m.fault
}

var errDeadlock = errors.New("comm: deadlock: every running rank waits for a call that no rank makes")

// machine schedules the ranks of one Local call. Its lock guards all their
// groups, which lets it see when every rank is blocked.
type machine struct {
	sync.Mutex
	changed *sync.Cond
	running int     // ranks that have not returned
	blocked int     // ranks that have found nothing to do since the last change
	fault   error   // why the ranks must stop
	posted  uintptr // the handle of the last request that had to wait
	pending map[comm.Request]bool
}

// notify wakes the blocked ranks. The caller holds the lock.
func (m *machine) notify() {
	m.blocked = 0
	m.changed.Broadcast()
}

// stop keeps the first fault. The caller holds the lock.
func (m *machine) stop(fault error) {
	m.fault = cmp.Or(m.fault, fault)
	m.notify()
}

// twin is one rank's end of an in-process group.
type twin struct {
	*group
	rank int
}

func (c *twin) Rank() int { return c.rank }
func (c *twin) Size() int { return c.size }
func (c *twin) Free()     {}

func (c *twin) Abort(status int) {
	c.Lock()
	defer c.Unlock()
	c.stop(fmt.Errorf("comm: aborted with status %d", status))
	runtime.Goexit()
}

// await blocks until ready holds. The caller holds the lock and has deferred
// its release.
func (c *twin) await(ready func() bool) {
	for !ready() {
		c.blocked++
		if c.blocked == c.running && c.fault == nil {
			c.stop(errDeadlock)
		}
		if c.fault != nil {
			runtime.Goexit() // as under MPI, a rank cannot recover from a fault
		}
		c.changed.Wait()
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

// route is what a send and its receive have in common.
type route struct{ from, to, tag int }

// transfer is a send or a receive in the twin.
type transfer struct {
	buf     []float64
	send    bool
	request comm.Request
}

func (c *twin) Isend(buf []float64, to, tag int) comm.Request {
	comm.CheckPeer(c, to, tag)
	return c.post(route{c.rank, to, tag}, &transfer{buf: buf, send: true})
}

func (c *twin) Irecv(buf []float64, from, tag int) comm.Request {
	comm.CheckPeer(c, from, tag)
	return c.post(route{from, c.rank, tag}, &transfer{buf: buf})
}

// post completes t with the oldest counterpart on its route, or queues it.
func (c *twin) post(r route, t *transfer) comm.Request {
	c.Lock()
	defer c.Unlock()
	queue := c.unmatched[r]
	if len(queue) == 0 || queue[0].send == t.send {
		c.unmatched[r] = append(queue, t)
		c.posted++
		t.request.Handle = c.posted
		c.pending[t.request] = true
		return t.request
	}
	send, recv := queue[0], t
	if t.send {
		send, recv = recv, send
	}
	if len(send.buf) != len(recv.buf) {
		panic(fmt.Sprintf("comm: rank %d sends %d numbers with tag %d, but rank %d expects %d",
			r.from, len(send.buf), r.tag, r.to, len(recv.buf)))
	}
	copy(recv.buf, send.buf)
	delete(c.pending, queue[0].request)
	c.unmatched[r] = queue[1:]
	c.notify()
	return comm.Request{}
}

func (c *twin) Test(rs []comm.Request) bool {
	runtime.Gosched() // a rank that polls must not starve the others
	c.Lock()
	defer c.Unlock()
	done := c.complete(rs)
	if done {
		clear(rs)
	} else if c.fault != nil {
		runtime.Goexit()
	}
	return done
}

func (c *twin) Wait(rs []comm.Request) {
	c.Lock()
	defer c.Unlock()
	c.await(func() bool { return c.complete(rs) })
	clear(rs)
}

func (m *machine) complete(rs []comm.Request) bool {
	return !slices.ContainsFunc(rs, func(r comm.Request) bool { return m.pending[r] })
}

// meeting is one collective call in the twin.
type meeting struct {
	call    string // with the arguments on which the ranks must agree
	parts   []any  // by rank
	arrived int
}

// meet returns every rank's part, once all have made the same call. The parts
// are shared and must not be changed.
func meet[T any](c *twin, call string, part T) []T {
	c.Lock()
	defer c.Unlock()
	if c.meeting == nil {
		c.meeting = &meeting{call: call, parts: make([]any, c.size)}
	}
	m := c.meeting
	if m.call != call {
		panic(fmt.Sprintf("comm: rank %d calls %s while another calls %s", c.rank, call, m.call))
	}
	m.parts[c.rank] = part
	m.arrived++
	if m.arrived == c.size {
		c.meeting = nil
		c.notify()
	}
	c.await(func() bool { return m.arrived == c.size })
	parts := make([]T, c.size)
	for rank, p := range m.parts {
		parts[rank] = p.(T)
	}
	return parts
}

func (c *twin) Barrier() { meet(c, "Barrier", struct{}{}) }

func (c *twin) SumInt64(v []int64) {
	parts := meet(c, fmt.Sprintf("SumInt64 of length %d", len(v)), slices.Clone(v))
	clear(v)
	for _, part := range parts {
		for i, x := range part {
			v[i] += x
		}
	}
}

func (c *twin) Allgather(b []byte) [][]byte {
	parts := meet(c, "Allgather", bytes.Clone(b))
	for rank, part := range parts {
		parts[rank] = append([]byte{}, part...)
	}
	return parts
}

func (c *twin) Broadcast(b []byte, root int) []byte {
	comm.CheckPeer(c, root, 0)
	parts := meet(c, fmt.Sprintf("Broadcast from rank %d", root), bytes.Clone(b))
	return append([]byte{}, parts[root]...)
}

func (c *twin) Split(color, key int) comm.Comm {
	comm.CheckSplit(color, key)
	type member struct{ color, key, rank int }
	me := member{color, key, c.rank}
	members := slices.DeleteFunc(meet(c, "Split", me), func(m member) bool { return m.color != color })
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	// Every rank offers a group; the members adopt that of their first.
	offers := meet(c, "Split", newGroup(c.machine, len(members)))
	return &twin{group: offers[members[0].rank], rank: slices.Index(members, me)}
}
