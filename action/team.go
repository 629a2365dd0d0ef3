package action

import (
	"slices"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/params"
)

// A Workload is some lattices that can be worked on at the same time. Package machine makes a Team for it.
type Workload struct {
	Shape   params.Shape
	Samples int
	// Resident says that all samples need a place at once, as chains do. Others come in rounds.
	Resident bool
	// Grid, if not nil, is the ranks along each axis.
	Grid []int
	// Alone keeps each lattice on one rank, even if that leaves ranks idle.
	Alone bool
	// Serial, if not 0, says that threads cannot share the work on a lattice, and that each makes so many samples at a time.
	Serial int
	// Reach is LocalReach if most of the work is heatbath or Metropolis sweeps, and else 0.
	Reach int
	// Apart says that some work is on one sample alone, so that lanes should not hold others.
	Apart bool
	// Bulky says that the temporaries of a batch would outgrow the cache, so that lanes should share one lattice.
	Bulky bool
}

// A Team is the batches that work on different samples at one time: some on this rank, and as
// many on each other group of ranks. Samples are numbered through the members, group by group.
type Team struct {
	// Members are this rank's batches, all of one size.
	Members []*Space
	// Within joins the ranks that share these lattices. Across joins this rank
	// to those that hold the same block of the other groups' lattices.
	Within, Across comm.Comm

	// Turn is the number of consecutive members that one thread takes.
	Turn int

	// Cores counts the threads, over all ranks, that have work. It is 0 if that is not known.
	Cores int

	// Aside, if not nil, makes a team of small lattices on this rank alone, with whole lattices in its lanes. It is closed with this one.
	Aside func(shape params.Shape, samples int) *Team
	// Asides lists those that were made.
	Asides []*Team

	pool *decomp.Pool
}

// NewTeam returns a team of which the given number of members work at once.
// That must be 1 if ranks share the lattices.
func NewTeam(members []*Space, concurrent int, within, across comm.Comm) *Team {
	return &Team{Members: members, Within: within, Across: across, Turn: 1, pool: decomp.NewPool(concurrent)}
}

// Batch is the number of samples of one member.
func (t *Team) Batch() int { return t.Members[0].Samples() }

// Size is the number of samples of the whole team.
func (t *Team) Size() int { return t.Across.Size() * len(t.Members) * t.Batch() }

// First is the number of a member's first sample.
func (t *Team) First(member int) int { return (t.Across.Rank()*len(t.Members) + member) * t.Batch() }

// Holder returns the member that holds a sample, and its place in the batch, if this rank has it.
func (t *Team) Holder(sample int) (member, place int, here bool) {
	sample -= t.First(0)
	return sample / t.Batch(), sample % t.Batch(), sample >= 0 && sample < len(t.Members)*t.Batch()
}

// Each does work for every member that holds one of the first count samples.
func (t *Team) Each(count int, work func(member int)) {
	t.pool.Run(func(worker int) {
		for m := 0; m < len(t.Members) && t.First(m) < count; m++ {
			if m/t.Turn%t.pool.Workers() == worker {
				work(m)
			}
		}
	})
}

// Collect has the members fill a row of the given width for each of their samples,
// and returns the rows of the first count samples of the team. Collective.
func (t *Team) Collect(count, width int, fill func(member int, rows [][]float64)) [][]float64 {
	batch := t.Batch()
	values := make([]float64, len(t.Members)*batch*width)
	rows := slices.Collect(slices.Chunk(values, width))
	t.Each(count, func(m int) { fill(m, rows[m*batch:][:batch]) })
	if t.Across.Size() > 1 {
		rows = slices.Collect(slices.Chunk(slices.Concat(comm.Gather(t.Across, values)...), width))
	}
	return rows[:min(count, len(rows))]
}

// Lattices is the communicator for work on one member's lattices. Members that have
// theirs alone work in parallel, and MPI is only for the main thread.
func (t *Team) Lattices() comm.Comm {
	if t.Within.Size() == 1 {
		return comm.Self()
	}
	return t.Within
}

// Bytes estimates this rank's memory.
func (t *Team) Bytes() float64 {
	bytes := float64(len(t.Members)) * t.Members[0].Bytes()
	for _, aside := range t.Asides {
		bytes += aside.Bytes()
	}
	return bytes
}

// Close frees the members and the communicators. Collective.
func (t *Team) Close() {
	t.pool.Close()
	for _, m := range t.Members {
		m.Close()
	}
	for _, aside := range t.Asides {
		aside.Close()
	}
	t.Within.Free()
	t.Across.Free()
}
