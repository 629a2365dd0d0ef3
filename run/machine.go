// Package run turns a job into objects, runs them, and keeps the run folder.
//
// Every rank makes the same calls, and gets the same errors. Only rank 0 touches
// the folder's small files; all ranks share the work on configurations and checkpoints.
package run

import (
	"slices"
	"strings"

	"latflow/action/cuda"
	"latflow/decomp/comm"
	"latflow/internal/kernel"
	"latflow/internal/memory"
	"latflow/internal/phrase"
	"latflow/io/config"
)

// A Machine is the ranks of a run, and what each has to work with.
type Machine struct {
	World   comm.Comm
	Threads int // of each rank
	Kernels *kernel.Set
	// Memory is the bytes that each rank may use.
	Memory float64
	// OpenDevice returns this rank's GPU. It is called when a job first asks for one.
	OpenDevice func() (cuda.Device, error)
	// Hints describe the configuration files that do not describe themselves.
	Hints config.Hints

	gpu *gpu
}

// NewMachine finds what all ranks have in common: the fewest threads, the least memory, and the
// kernels of the given name, or else the fastest. Each rank passes its own figures. Collective.
func NewMachine(world comm.Comm, threads, nodeRanks int, kernels string) (*Machine, error) {
	m := &Machine{World: world, OpenDevice: deviceOpener(world, threads),
		Threads: int(-comm.Max(world, -float64(threads))),
		Memory:  -comm.Max(world, -memory.Limit()/float64(nodeRanks))}
	set, err := kernel.Choose(kernels)
	if err := comm.Agree(world, err); err != nil {
		return nil, err
	}
	// Processors that run one set also run the slower ones.
	sets := kernel.Available()
	slower := len(sets) - slices.IndexFunc(sets, func(s *kernel.Set) bool { return s.Name == set.Name })
	m.Kernels = sets[len(sets)+int(comm.Max(world, -float64(slower)))]
	return m, nil
}

func (m *Machine) root() bool { return m.World.Rank() == 0 }

func (m *Machine) cores() int { return m.World.Size() * m.Threads }

// OnRoot does something on rank 0, and gives all ranks its error. Collective.
func (m *Machine) OnRoot(do func() error) error {
	var err error
	if m.root() {
		err = do()
	}
	return comm.Agree(m.World, err)
}

// fromRoot gives all ranks the bytes, or the error, that rank 0 gets.
func (m *Machine) fromRoot(get func() ([]byte, error)) ([]byte, error) {
	return comm.FromRoot(m.World, get)
}

func (m *Machine) String() string {
	return strings.Join([]string{phrase.Count(m.World.Size(), "rank"), phrase.Count(m.Threads, "thread") + " each", m.Kernels.Name + " kernels"}, ", ")
}
