// Package comm connects the ranks of a run: through the system's MPI (build tag mpi).
//
// A collective call must be made by every rank of its communicator, in the
// same order. A fault in the transport ends the run, so no call returns an
// error; errors of the program itself are shared with [Agree].
package comm

import (
	"fmt"
	"math"
	"os"
)

// Comm is a group of ranks. One goroutine per rank uses it: under MPI, the
// main goroutine.
type Comm interface {
	Rank() int
	Size() int

	// Isend starts to send buf to another rank. The buffer lies
	// outside the Go heap and is not written until the request completes,
	// which may need the matching Irecv. Messages between two ranks with one
	// tag (0 to 32767) arrive in order.
	Isend(buf []float64, to, tag int) Request
	// Irecv starts to receive a message of exactly len(buf) numbers. The
	// buffer lies outside the Go heap and is not touched until the request
	// completes.
	Irecv(buf []float64, from, tag int) Request
	// Test drives progress and reports whether all of rs are complete. If so
	// it zeroes them; otherwise it leaves them as they were.
	Test(rs []Request) bool
	// Wait blocks until all of rs are complete, and zeroes them.
	Wait(rs []Request)

	// SumInt64 replaces v, of one length on all ranks, by its sum over the
	// ranks. Collective.
	SumInt64(v []int64)
	// Allgather returns a copy of each rank's b, in rank order. Lengths may
	// differ. Collective.
	Allgather(b []byte) [][]byte
	// Broadcast returns a copy of root's b; the other ranks' b is ignored.
	// Collective.
	Broadcast(b []byte, root int) []byte
	// Barrier returns once every rank has called it. Collective.
	Barrier()

	// Split groups the ranks that give the same color (at least 0), ordered
	// by key and then by their rank here. Collective.
	Split(color, key int) Comm
	// Free releases a communicator that Split returned. Collective.
	Free()

	// Abort ends every rank of the run with the given exit status and does
	// not return. It is the last resort after a panic on one rank.
	Abort(status int)
}

// Request is a send or receive in flight. The zero Request is complete. Only
// one copy of a Request may be passed to Test or Wait.
type Request struct {
	Handle uintptr // known only to the Comm that made it
}

// maxTag is the largest message tag that every MPI must accept.
const maxTag = 32767

// CheckPeer serves a Comm. It refuses ranks and tags that MPI would reject or take for wildcards.
func CheckPeer(c Comm, rank, tag int) {
	if rank < 0 || rank >= c.Size() || tag < 0 || tag > maxTag {
		panic(fmt.Sprintf("comm: rank %d of %d or tag %d is out of range", rank, c.Size(), tag))
	}
}

// CheckSplit serves a Comm. It refuses what MPI_Comm_split cannot take.
func CheckSplit(color, key int) {
	if color < 0 || color > math.MaxInt32 || key < math.MinInt32 || key > math.MaxInt32 {
		panic(fmt.Sprintf("comm: color %d or key %d is out of range", color, key))
	}
}

// Self returns a communicator of one rank. Its Abort exits the process.
func Self() Comm { return self{} }

type self struct{}

const noPeer = "comm: a lone rank has none to exchange messages with"

func (self) Rank() int                         { return 0 }
func (self) Size() int                         { return 1 }
func (self) Isend([]float64, int, int) Request { panic(noPeer) }
func (self) Irecv([]float64, int, int) Request { panic(noPeer) }
func (self) Test([]Request) bool               { return true }
func (self) Wait([]Request)                    {}
func (self) SumInt64([]int64)                  {}
func (self) Allgather(b []byte) [][]byte       { return [][]byte{append([]byte{}, b...)} }
func (self) Broadcast(b []byte, _ int) []byte  { return append([]byte{}, b...) }
func (self) Barrier()                          {}
func (self) Split(int, int) Comm               { return self{} }
func (self) Free()                             {}
func (self) Abort(status int)                  { os.Exit(status) }
