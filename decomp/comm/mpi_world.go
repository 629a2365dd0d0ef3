//go:build mpi

package comm

// #include "binding.h"
import "C"

import (
	"fmt"
	"runtime"
	"strings"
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
