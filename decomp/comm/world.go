package comm

import "os"

// World is all the ranks of a run, and this rank's place on its node.
type World struct {
	Comm

	NodeRanks int // ranks that share this node's memory, this one included
	NodeRank  int // this rank's index among them

	// Threads is this rank's fair share of the processors, at least 1. It may
	// differ between ranks.
	Threads int
	// Bound reports that a launcher confined this rank to one core of a
	// machine that has more, as Open MPI does by default with one or two ranks.
	Bound bool
	// Library names the MPI of this build and its version; "" if it has none.
	Library string

	finalize func() // nil unless MPI is running
}

// Start joins the ranks that a launcher started. A lone process is one rank
// and leaves MPI untouched. Copies that this build cannot connect each get an
// error, whose ExitStatus is 2, but for a rank 0 that may be the only copy.
//
// A process calls Start once, and uses the World from that goroutine only.
func Start() (*World, error) {
	l, launched := findLaunch(os.Getenv)
	w := &World{Comm: Self(), Library: library()}
	node := w.Comm
	if launched && l.copies != 1 {
		var err error
		if node, err = w.connect(l); err != nil {
			return nil, err
		}
		defer node.Free()
	}
	w.NodeRanks, w.NodeRank = node.Size(), node.Rank()
	cpus := allowedCPUs()
	w.Threads = defaultThreads(node, cpus)
	w.Bound = launched && confinedToCore(os.DirFS("/sys/devices/system/cpu"), cpus)
	return w, nil
}

// Close waits for all ranks and shuts MPI down; further calls do nothing.
// Every rank calls it before it exits. Print before Close, not after: once one
// rank exits with a non-zero status, a launcher may kill the others.
func (w *World) Close() {
	if w.finalize != nil {
		w.Barrier()
		w.finalize()
		w.finalize = nil
	}
}
