// Package machine knows the ranks and devices of a run, and which lattice goes where.
package machine

import (
	"fmt"
	"slices"
	"strings"

	"latflow/action/cpu"
	"latflow/action/cuda"
	"latflow/decomp/comm"
	"latflow/internal/kernel"
	"latflow/internal/memory"
	"latflow/internal/phrase"
	"latflow/params"
)

// A Machine is the ranks of a run, and what each has to work with.
type Machine struct {
	World   comm.Comm
	Threads int // of each rank
	Kernels *cpu.Kernels
	// Memory is the bytes that each rank may use.
	Memory float64
	// OpenDevice returns this rank's GPU. It is called when a job first asks for one.
	OpenDevice func() (cuda.Device, error)

	gpu *gpu
}

// New finds what all ranks have in common: the fewest threads, the least memory, and the
// kernels of the given name, or else the fastest. Each rank passes its own figures. Collective.
func New(world comm.Comm, threads, nodeRanks int, kernels string) (*Machine, error) {
	m := &Machine{World: world, OpenDevice: deviceOpener(world, threads), Threads: int(comm.Min(world, float64(threads))), Memory: comm.Min(world, memory.Limit()/float64(nodeRanks))}
	set, err := kernel.Choose(kernels)
	if err := comm.Agree(world, err); err != nil {
		return nil, err
	}
	// Processors that run one set also run the slower ones, so all ranks count alike from the slowest.
	sets := slices.Clone(kernel.Available())
	slices.Reverse(sets)
	own := slices.IndexFunc(sets, func(s *kernel.Set) bool { return s.Name == set.Name })
	m.Kernels = sets[int(comm.Min(world, float64(own)))]
	return m, nil
}

// Root reports whether this is rank 0.
func (m *Machine) Root() bool { return m.World.Rank() == 0 }

// Cores counts the threads of all ranks.
func (m *Machine) Cores() int { return m.World.Size() * m.Threads }

// OnRoot does something on rank 0, and gives all ranks its error. Collective.
func (m *Machine) OnRoot(do func() error) error { return comm.OnRoot(m.World, do) }

// On returns the same machine with only some of its ranks.
func (m *Machine) On(ranks comm.Comm) *Machine {
	part := *m
	part.World = ranks
	return &part
}

// Fits fails, with words that follow a subject, if a rank has no room for so many bytes.
func (m *Machine) Fits(bytes float64) error {
	const program = 50e6 // latflow's code, MPI's buffers and Go's heap
	if bytes+program > m.Memory {
		return fmt.Errorf("needs about %s of memory on each rank, which has %s: make it smaller, or use more nodes", memory.Size(bytes+program), memory.Size(m.Memory))
	}
	return nil
}

func (m *Machine) String() string {
	return strings.Join([]string{phrase.Count(m.World.Size(), "rank"), phrase.Count(m.Threads, "thread") + " each", m.Kernels.Name + " kernels"}, ", ")
}

// Load reads a job file on rank 0, and parses it on every rank. Collective.
func (m *Machine) Load(path string, sets []string) (*params.Job, error) {
	text, err := comm.FromRoot(m.World, func() ([]byte, error) { return params.ReadFile(path) })
	if err != nil {
		return nil, err
	}
	return params.Parse(path, text, sets)
}
