package run

import (
	"fmt"
	"slices"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/action/cuda"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/phrase"
	"latflow/params"
)

// A workload is some lattices that can be worked on at the same time.
type workload struct {
	lattice decomp.Lattice
	group   fields.Group
	scalar  bool
	samples int
	// resident says that all samples need a place at once, as chains do. Others come in rounds.
	resident bool
	// grid, if not nil, is the ranks along each axis.
	grid []int
	// alone keeps each lattice on one rank, even if that leaves ranks idle.
	alone bool
	// serial says that threads cannot share the work on a lattice, so that each needs its own.
	serial bool
	// bulky says that the temporaries of a batch would outgrow the cache, so that lanes should share one lattice.
	bulky bool
}

const (
	// Above this many bytes of links, ranks split a lattice before they take different samples.
	largeBytes = 64 << 20
	// A thread needs this many sites to be worth its synchronisation.
	sitesPerThread = 512
	// A flow with more temporaries than this gains more from the cache than it loses by permuting lanes.
	bulkyTemps = 150
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// chooseGrid says how many ranks share a lattice. Splitting by sample needs no halo, so that comes first.
func (w workload) chooseGrid(ranks int) (decomp.Coord, error) {
	if w.grid != nil {
		grid := decomp.Extents(w.grid)
		if blocks := decomp.Volume(grid); ranks%blocks != 0 {
			return grid, fmt.Errorf("%v takes %s, or a multiple, and the run has %d", w.grid, phrase.Count(blocks, "rank"), ranks)
		}
		return grid, nil
	}
	large := 8*w.lattice.Volume()*w.lattice.Dims*w.group.Reals() > largeBytes
	best := decomp.Extents(nil)
	for blocks := 1; blocks <= ranks && !w.alone; blocks++ {
		if ranks%blocks != 0 {
			continue
		}
		if grid, ok := decomp.ChooseGrid(w.lattice, blocks); ok && (blocks == 1 || w.lattice.Volume()/blocks >= sitesPerThread/8) {
			if best = grid; !large && ranks/blocks <= w.samples {
				break
			}
		}
	}
	return best, nil
}

// splitRanks returns the grid of ranks, and the two communicators of a team. Collective.
func (m *Machine) splitRanks(w workload) (grid decomp.Coord, within, across comm.Comm, err error) {
	if grid, err = w.chooseGrid(m.World.Size()); err != nil {
		return grid, nil, nil, err
	}
	rank, blocks := m.World.Rank(), decomp.Volume(grid)
	return grid, m.World.Split(rank/blocks, rank), m.World.Split(rank%blocks, rank), nil
}

// split makes a team on the job's kind of device. Collective.
func (s *session) split(w workload) (*action.Team, error) {
	if s.job.Parallel.Device == params.CUDA {
		return s.gpuTeam(w)
	}
	if flow := s.continuousFlow(); flow != nil {
		w.bulky = w.lattice.Dims == 2 && slices.Min(w.lattice.Extents()) >= 16 && len(flow.Program.Temps) > bulkyTemps
	}
	return s.team(w)
}

// team splits a workload over ranks, threads and lanes. Collective.
func (m *Machine) team(w workload) (*action.Team, error) {
	grid, within, across, err := m.splitRanks(w)
	if err != nil {
		return nil, err
	}
	blocks, samples := within.Size(), ceilDiv(w.samples, across.Size())
	// Lanes and threads take different samples of a small lattice. Of a large one they take
	// parts, if the samples need not all be held, so that memory stays that of one.
	large := w.lattice.Volume() > params.SmallVolume
	if large && w.serial || !large && w.bulky && !w.resident {
		samples = min(samples, m.Threads)
	} else if large && !w.resident {
		samples = 1
	}
	concurrent := min(m.Threads, samples)
	if blocks > 1 || large && !w.serial {
		concurrent = 1 // only the main thread may call MPI
	}
	config := cpu.Config{Lattice: w.lattice, Group: w.group, Kernels: m.Kernels, Samples: ceilDiv(samples, concurrent),
		Threads: min(m.Threads/concurrent, ceilDiv(w.lattice.Volume()/blocks, sitesPerThread))}
	if blocks > 1 {
		config.Comm, config.Grid = within, grid
	}
	shape := params.Shape{N: w.group.N, Size: w.lattice.Extents()}
	if w.scalar {
		shape.N = 0
	}
	newSpace := func(b action.Backend) *action.Space { return action.NewSpace(b, shape) }
	members := []*action.Space{newSpace(cpu.New(config))}
	count := ceilDiv(samples, members[0].Samples())
	if !w.resident {
		count = min(count, concurrent)
	}
	for len(members) < count {
		members = append(members, newSpace(cpu.New(config)))
	}
	team := action.NewTeam(members, min(concurrent, count), within, across)
	groups := min(across.Size(), ceilDiv(w.samples, count*team.Batch()))
	team.Cores = groups * blocks * min(concurrent, count) * config.Threads
	return team, nil
}

// describe says how a team has split its work.
func describe(t *action.Team) string {
	text := phrase.Count(t.Size(), "sample") + " at a time"
	backend := t.Members[0].Backend
	if b, ok := backend.(*cuda.Backend); ok {
		text += " on " + b.GPU.Name()
	}
	if l := backend.(interface{ Layout() *decomp.Layout }).Layout(); t.Within.Size() > 1 {
		text += fmt.Sprintf(", each over the grid of ranks %v", l.Grid[:l.Dims])
	}
	return text
}
