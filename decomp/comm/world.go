package comm

import "runtime"

// World is all the ranks of a run, and this rank's place on its node.
type World struct {
	Comm

	NodeRanks int // ranks that share this node's memory, this one included
	NodeRank  int // this rank's index among them

	// Threads is this rank's fair share of the processors, at least 1. It may
	// differ between ranks.
	Threads int
	// Bound reports that the launcher confined this rank to a single core.
	Bound bool
	// Library names the MPI of this build and its version; "" if it has none.
	Library string
}

// Start joins the ranks that a launcher started, or else is one rank.
func Start() (*World, error) {
	return &World{Comm: Self(), NodeRanks: 1, Threads: runtime.GOMAXPROCS(0)}, nil
}

// Close leaves the world. Every rank calls it before it exits.
func (w *World) Close() {}
