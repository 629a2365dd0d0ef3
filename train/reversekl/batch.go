package reversekl

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"latflow/coupling"
	"latflow/decomp/comm"
)

// A team computes the gradient of a batch on all ranks and threads.
type team struct {
	comm.Comm
	key        uint64
	batch      int
	first      int // this rank's first sample
	learners   []*coupling.Learner
	sums       [][]float64 // by learner
	logWeights []float64   // of this rank's samples
	fixed      []int64
}

func newTeam(c comm.Comm, threads int, m *coupling.Model, o Options) (*team, error) {
	t := &team{Comm: c, key: o.Key, batch: o.Batch, first: o.Batch * c.Rank() / c.Size()}
	t.logWeights = make([]float64, o.Batch*(c.Rank()+1)/c.Size()-t.first)
	for range max(1, min(threads, len(t.logWeights))) {
		learner, err := coupling.NewLearner(m, o.Size, o.Kernels)
		if err != nil {
			return nil, err
		}
		t.learners, t.sums = append(t.learners, learner), append(t.sums, make([]float64, len(m.Parameters)))
	}
	if c.Size() > 1 {
		t.fixed = make([]int64, len(m.Parameters))
	}
	return t, nil
}

// run returns the batch's statistics and mean gradient, or nil for that if
// anything is not finite. Collective.
func (t *team) run(parameters []float64, iteration int, strength float64) (Progress, []float64) {
	var group sync.WaitGroup
	share := func(thread int) {
		learner := t.learners[thread]
		learner.Load(parameters)
		for i := thread * len(t.logWeights) / len(t.learners); i < (thread+1)*len(t.logWeights)/len(t.learners); i++ {
			t.logWeights[i] = learner.Add(t.key, uint32(iteration), uint32(t.first+i), strength).LogWeight()
		}
		clear(t.sums[thread])
		learner.Drain(t.sums[thread])
	}
	for thread := 1; thread < len(t.learners); thread++ {
		group.Go(func() { share(thread) })
	}
	share(0)
	group.Wait()
	gradient := t.sums[0]
	for _, sum := range t.sums[1:] {
		floats.Add(gradient, sum)
	}

	logWeights := slices.Concat(comm.AllgatherFloat64(t, t.logWeights)...)
	mean, variance := stat.MeanVariance(logWeights, nil)
	logSum := floats.LogSumExp(logWeights)
	floats.Scale(2, logWeights)
	p := Progress{Loss: -mean, Variance: variance, ESS: math.Exp(2*logSum-floats.LogSumExp(logWeights)) / float64(t.batch)}

	bound := comm.Max(t, floats.Norm(gradient, 1))
	if !finite(bound*bound, variance) {
		return p, nil
	}
	if t.Size() > 1 && bound > 1e-200 { // in fixed point, so that all ranks get the same bits
		unit := bound * float64(t.Size()) / (1 << 62)
		for i, g := range gradient {
			t.fixed[i] = int64(g / unit)
		}
		t.SumInt64(t.fixed)
		for i, g := range t.fixed {
			gradient[i] = float64(g) * unit
		}
	} else if t.Size() > 1 {
		clear(gradient)
	}
	floats.Scale(1/float64(t.batch), gradient)
	return p, gradient
}
