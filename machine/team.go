package machine

import (
	"fmt"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/measure/archive"
	"latflow/params"
)

const (
	// Above this many bytes of links, ranks split a lattice before they take different samples.
	largeBytes = 64 << 20
	// A thread needs this many sites to be worth its synchronisation.
	sitesPerThread = 512
	// A block of fewer sites than this is mostly halo.
	sitesPerBlock = 64
)

// geometry gives the lattice of a shape, and its group. A scalar field has none, and U(1) stands in.
func geometry(shape params.Shape) (decomp.Lattice, fields.Group) {
	return decomp.NewLattice(shape.Size...), fields.Group{N: max(shape.N, 1), Special: shape.Special}
}

// chooseGrid says how many ranks share a lattice. Splitting by sample needs no halo, so that comes first.
func chooseGrid(w action.Workload, ranks int) (decomp.Coord, error) {
	if w.Grid != nil {
		grid := decomp.Extents(w.Grid)
		if blocks := decomp.Volume(grid); ranks%blocks != 0 {
			return grid, fmt.Errorf("%v takes %s, or a multiple, and the run has %d", w.Grid, phrase.Count(blocks, "rank"), ranks)
		}
		return grid, nil
	}
	lattice, group := geometry(w.Shape)
	large := 8*lattice.Volume()*lattice.Dims*group.Reals() > largeBytes
	best := decomp.Extents(nil)
	for blocks := 1; blocks <= ranks && !w.Alone; blocks++ {
		if ranks%blocks != 0 {
			continue
		}
		if grid, ok := decomp.ChooseGrid(lattice, blocks, w.Reach); ok && (blocks == 1 || lattice.Volume()/blocks >= sitesPerBlock) {
			if best = grid; !large && ranks/blocks <= w.Samples {
				break
			}
		}
	}
	return best, nil
}

// splitRanks returns the grid of ranks, and the two communicators of a team. Collective.
func (m *Machine) splitRanks(w action.Workload) (grid decomp.Coord, within, across comm.Comm, err error) {
	if grid, err = chooseGrid(w, m.World.Size()); err != nil {
		return grid, nil, nil, err
	}
	rank, blocks := m.World.Rank(), decomp.Volume(grid)
	return grid, m.World.Split(rank/blocks, rank), m.World.Split(rank%blocks, rank), nil
}

// Team splits a workload over ranks, threads and lanes. Collective.
func (m *Machine) Team(w action.Workload) (*action.Team, error) {
	grid, within, across, err := m.splitRanks(w)
	if err != nil {
		return nil, err
	}
	lattice, group := geometry(w.Shape)
	blocks, samples := within.Size(), decomp.CeilDiv(w.Samples, across.Size())
	// Lanes and threads take different samples of a small lattice. Of a large one they take
	// parts, if the samples need not all be held, so that memory stays that of one.
	large := lattice.Volume() > params.SmallVolume && w.Serial == 0
	if !large && w.Bulky && !w.Resident {
		samples = min(samples, m.Threads)
	} else if large && !w.Resident {
		samples = 1
	}
	concurrent := min(m.Threads, decomp.CeilDiv(samples, max(1, w.Serial)))
	if blocks > 1 || large {
		concurrent = 1 // only the main thread may call MPI
	}
	// Where further samples could use the free lanes, that beats cells with ghosts. Work that is never split does not announce its programs.
	uneven := !w.Alone && (w.Resident || w.Samples == 1)
	config := cpu.Config{Lattice: lattice, Group: group, Kernels: m.Kernels, Reach: w.Reach, Uneven: uneven, Samples: decomp.CeilDiv(samples, concurrent),
		Threads: min(m.Threads/concurrent, decomp.CeilDiv(lattice.Volume()/blocks, sitesPerThread))}
	if w.Apart {
		config.Samples = 1
	}
	if blocks > 1 {
		config.Comm, config.Grid = within, grid
	}
	members := []*action.Space{action.NewSpace(cpu.New(config), w.Shape)}
	count, turn := decomp.CeilDiv(samples, members[0].Samples()), max(1, w.Serial/members[0].Samples())
	if !w.Resident {
		count = min(count, concurrent*turn)
	}
	for len(members) < count {
		members = append(members, action.NewSpace(cpu.New(config), w.Shape))
	}
	team := action.NewTeam(members, min(concurrent, count), within, across)
	groups := min(across.Size(), decomp.CeilDiv(w.Samples, count*team.Batch()))
	team.Turn, team.Cores = turn, groups*blocks*min(concurrent, count)*config.Threads
	team.Aside = func(shape params.Shape, samples int) *action.Team {
		team.Asides = append(team.Asides, m.aside(shape, samples))
		return team.Asides[len(team.Asides)-1]
	}
	return team, nil
}

// aside is a team on this rank alone, whose threads take different batches.
func (m *Machine) aside(shape params.Shape, samples int) *action.Team {
	lattice, group := geometry(shape)
	var members []*action.Space
	for range max(1, decomp.CeilDiv(samples, m.Kernels.Lanes)) {
		members = append(members, action.NewSpace(cpu.New(cpu.Config{Lattice: lattice, Group: group, Kernels: m.Kernels, Samples: m.Kernels.Lanes}), shape))
	}
	return action.NewTeam(members, min(m.Threads, len(members)), comm.Self(), comm.Self())
}

// Spread makes a team for one configuration, over as many ranks as its extents allow. The other ranks get nil. Collective.
func (m *Machine) Spread(shape params.Shape) (*action.Team, error) {
	lattice, _ := geometry(shape)
	grid := decomp.Extents(nil)
	for blocks := min(m.World.Size(), lattice.Volume()/sitesPerBlock); blocks > 1; blocks-- {
		if found, ok := decomp.ChooseGrid(lattice, blocks, 0); ok {
			grid = found
			break
		}
	}
	group := m.World.Rank() / decomp.Volume(grid) // the first one works
	ranks := m.World.Split(group, m.World.Rank())
	defer ranks.Free() // a team has communicators of its own
	if group > 0 {
		return nil, nil
	}
	return m.On(ranks).Team(action.Workload{Shape: shape, Samples: 1, Grid: grid[:lattice.Dims]})
}

// NewReader returns a reader of configuration files, which spreads each over the ranks.
func (m *Machine) NewReader(hints config.Hints) *archive.Reader {
	return &archive.Reader{Room: m, World: m.World, Threads: m.Threads, Hints: hints}
}
