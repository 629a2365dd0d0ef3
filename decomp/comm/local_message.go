package comm

import (
	"fmt"
	"runtime"
	"slices"
)

// route is what a send and its receive have in common.
type route struct{ from, to, tag int }

// transfer is a send or a receive in the twin.
type transfer struct {
	buf        []float64
	send, done bool
}

func (c *twin) Isend(buf []float64, to, tag int) Request {
	checkPeer(c, to, tag)
	return c.post(route{c.rank, to, tag}, &transfer{buf: buf, send: true})
}

func (c *twin) Irecv(buf []float64, from, tag int) Request {
	checkPeer(c, from, tag)
	return c.post(route{from, c.rank, tag}, &transfer{buf: buf})
}

// checkPeer refuses ranks and tags that MPI would reject or take for wildcards.
func checkPeer(c Comm, rank, tag int) {
	if rank < 0 || rank >= c.Size() || tag < 0 || tag > maxTag {
		panic(fmt.Sprintf("comm: rank %d of %d or tag %d is out of range", rank, c.Size(), tag))
	}
}

// post completes t with the oldest counterpart on its route, or queues it.
func (c *twin) post(r route, t *transfer) Request {
	c.Lock()
	defer c.Unlock()
	queue := c.unmatched[r]
	if len(queue) == 0 || queue[0].send == t.send {
		c.unmatched[r] = append(queue, t)
		return Request{transfer: t}
	}
	send, recv := queue[0], t
	if t.send {
		send, recv = recv, send
	}
	if len(send.buf) != len(recv.buf) {
		panic(fmt.Sprintf("comm: rank %d sends %d numbers with tag %d, but rank %d expects %d",
			r.from, len(send.buf), r.tag, r.to, len(recv.buf)))
	}
	c.unmatched[r] = slices.Delete(queue, 0, 1)
	copy(recv.buf, send.buf)
	send.done, recv.done = true, true
	c.notify()
	return Request{transfer: t}
}

func (c *twin) Test(rs []Request) bool {
	runtime.Gosched() // a rank that polls must not starve the others
	c.Lock()
	defer c.Unlock()
	if !complete(rs) {
		c.quitOnFault()
		return false
	}
	clear(rs)
	return true
}

func (c *twin) Wait(rs []Request) {
	c.Lock()
	defer c.Unlock()
	c.await(func() bool { return complete(rs) })
	clear(rs)
}

func complete(rs []Request) bool {
	return !slices.ContainsFunc(rs, func(r Request) bool { return r.transfer != nil && !r.transfer.done })
}
