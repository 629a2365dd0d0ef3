//go:build mpi

package comm

// #include "binding.h"
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Under MPI_THREAD_FUNNELED one thread makes every call, and some libraries
// want it to be the process's first. Only init can claim that for main.
func init() { runtime.LockOSThread() }

// library asks MPI for its name, which is allowed before MPI_Init.
func library() string {
	var text [C.MPI_MAX_LIBRARY_VERSION_STRING]C.char
	var n C.int
	C.MPI_Get_library_version(&text[0], &n)
	line, _, _ := strings.Cut(C.GoString(&text[0]), "\n")
	name, _, _ := strings.Cut(line, ",")
	return strings.Join(strings.Fields(name), " ")
}

// connect makes w the MPI world, and returns the ranks on this node.
func (w *World) connect(l launch) (Comm, error) {
	runtime.LockOSThread() // a test calls Start from another goroutine than main's
	handle := C.lf_init()
	if handle == 0 {
		C.lf_finalize()
		return nil, fmt.Errorf("%s does not support MPI_THREAD_FUNNELED", w.Library)
	}
	// Under a launcher that it does not know, each copy's MPI is a world of one.
	world := newMPIComm(handle)
	if world.size == 1 && !l.first {
		C.lf_finalize()
		return nil, l.refuse(fmt.Sprintf("its MPI (%s) did not connect them: %s", w.Library, l.advice))
	}
	w.Comm, w.finalize = world, func() { C.lf_finalize() }
	return newMPIComm(C.lf_split_node(handle)), nil
}

// largestCall is in items. As doubles they are 1 GiB, so that even their bytes fit a C int.
const largestCall = 1 << 27

type mpiComm struct {
	handle     C.lf_handle
	rank, size int
	maxCount   int           // the most items in one MPI call, whose counts are C ints
	active     []C.lf_handle // scratch for Test and Wait
}

func newMPIComm(handle C.lf_handle) *mpiComm {
	return &mpiComm{handle: handle, rank: int(C.lf_rank(handle)), size: int(C.lf_size(handle)), maxCount: largestCall}
}

func (c *mpiComm) Rank() int { return c.rank }
func (c *mpiComm) Size() int { return c.size }

func (c *mpiComm) Isend(buf []float64, to, tag int) Request {
	CheckPeer(c, to, tag)
	h := C.lf_isend(c.handle, (*C.double)(unsafe.SliceData(buf)), C.size_t(len(buf)), C.int(c.maxCount), C.int(to), C.int(tag))
	return Request{Handle: uintptr(h)}
}

func (c *mpiComm) Irecv(buf []float64, from, tag int) Request {
	CheckPeer(c, from, tag)
	h := C.lf_irecv(c.handle, (*C.double)(unsafe.SliceData(buf)), C.size_t(len(buf)), C.int(c.maxCount), C.int(from), C.int(tag))
	return Request{Handle: uintptr(h)}
}

// handles lists the requests that are not zero. The next call reuses the list.
func (c *mpiComm) handles(rs []Request) []C.lf_handle {
	c.active = c.active[:0]
	for _, r := range rs {
		if r.Handle != 0 {
			c.active = append(c.active, C.lf_handle(r.Handle))
		}
	}
	return c.active
}

func (c *mpiComm) Test(rs []Request) bool {
	if h := c.handles(rs); len(h) > 0 && C.lf_test(&h[0], C.int(len(h))) == 0 {
		return false
	}
	clear(rs)
	return true
}

func (c *mpiComm) Wait(rs []Request) {
	if h := c.handles(rs); len(h) > 0 {
		C.lf_wait(&h[0], C.int(len(h)))
	}
	clear(rs)
}

func (c *mpiComm) Barrier() { C.lf_barrier(c.handle) }

func (c *mpiComm) SumInt64(v []int64) {
	for part := range slices.Chunk(v, c.maxCount) {
		C.lf_sum(c.handle, (*C.int64_t)(&part[0]), C.int(len(part)))
	}
}

func (c *mpiComm) Broadcast(b []byte, root int) []byte {
	CheckPeer(c, root, 0)
	if c.rank != root {
		b = nil
	}
	length := []int64{int64(len(b))}
	c.SumInt64(length)
	out := make([]byte, length[0])
	copy(out, b)
	c.broadcastInPlace(out, root)
	return out
}

func (c *mpiComm) broadcastInPlace(b []byte, root int) {
	for part := range slices.Chunk(b, c.maxCount) {
		C.lf_broadcast(c.handle, (*C.uchar)(&part[0]), C.int(len(part)), C.int(root))
	}
}

func (c *mpiComm) Allgather(b []byte) [][]byte {
	lengths := make([]int64, c.size)
	lengths[c.rank] = int64(len(b))
	c.SumInt64(lengths)
	offsets := make([]int64, c.size+1)
	for rank, n := range lengths {
		offsets[rank+1] = offsets[rank] + n
	}
	all := make([]byte, offsets[c.size])
	parts := make([][]byte, c.size)
	for rank := range parts {
		parts[rank] = slices.Clip(all[offsets[rank]:offsets[rank+1]])
	}
	copy(parts[c.rank], b)

	switch {
	case len(all) > c.maxCount:
		for rank, part := range parts {
			c.broadcastInPlace(part, rank)
		}
	case len(all) > 0:
		C.lf_allgather(c.handle, (*C.uchar)(&all[0]), &ints(lengths)[0], &ints(offsets)[0])
	}
	return parts
}

func ints(v []int64) []C.int {
	out := make([]C.int, len(v))
	for i, x := range v {
		out[i] = C.int(x)
	}
	return out
}

func (c *mpiComm) Split(color, key int) Comm {
	CheckSplit(color, key)
	c.Barrier() // early ranks wait here, where they yield, and not in MPI_Comm_split
	return newMPIComm(C.lf_split(c.handle, C.int(color), C.int(key)))
}

func (c *mpiComm) Free() { C.lf_free(c.handle) }

func (c *mpiComm) Abort(status int) {
	C.lf_abort(C.int(status))
	os.Exit(status) // the standard promises only a best attempt
}
