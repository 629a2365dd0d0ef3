package reversekl

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"latflow/coupling"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/internal/finite"
)

// A batch is cut into at most maxParts parts of whole draws, whatever the ranks and threads. Their gradients
// are added in fixed point, so that the model does not depend on who took which.
const (
	maxParts = 32
	quantum  = 0x1p-28
	// A part's gradient is cut off here, far above where clipping begins, so that the sum cannot overflow.
	largest = 0x1p62 / maxParts * quantum
)

// A team computes the gradient of a batch on all ranks and threads.
type team struct {
	Options
	comm        comm.Comm
	parts       int
	first, last int // this rank's parts
	hands       []*hand
	logWeights  []float64 // of this rank's samples
}

// A hand is one thread of a team.
type hand struct {
	*coupling.Learner
	gradient []float64
	fixed    []int64
}

func newTeam(c comm.Comm, threads int, m *coupling.Model, o Options) (*team, error) {
	parts := min(decomp.CeilDiv(o.Batch, coupling.Width), maxParts)
	t := &team{comm: c, Options: o, parts: parts, first: parts * c.Rank() / c.Size(), last: parts * (c.Rank() + 1) / c.Size()}
	t.logWeights = make([]float64, t.start(t.last)-t.start(t.first))
	for range max(1, min(threads, t.last-t.first)) {
		learner, err := coupling.NewLearner(m, o.Size, o.Kernels)
		if err != nil {
			return nil, err
		}
		t.hands = append(t.hands, &hand{learner, make([]float64, len(m.Parameters)), make([]int64, len(m.Parameters))})
	}
	return t, nil
}

// start is the first sample of a part.
func (t *team) start(part int) int {
	return min(t.Batch, decomp.CeilDiv(t.Batch, coupling.Width)*part/t.parts*coupling.Width)
}

// drain moves the learner's gradient to the fixed-point sum, and reports whether it was finite.
func (h *hand) drain() bool {
	h.Drain(h.gradient)
	sound, fixed := true, h.fixed[:len(h.gradient)]
	for i, g := range h.gradient {
		if !(math.Abs(g) <= largest) {
			sound, g = sound && finite.All(g), math.Copysign(largest, g)
		}
		fixed[i] += int64(g / quantum)
	}
	clear(h.gradient)
	return sound
}

// run returns the batch's statistics and mean gradient, or nil for that if anything is not
// finite. It gives up, and is not complete, as soon as any rank's stop asks for that. Collective.
func (t *team) run(parameters []float64, iteration int, strength float64, stop func() bool) (p Progress, gradient []float64, complete bool) {
	var group sync.WaitGroup
	var broken, stopped atomic.Bool
	share := func(thread int) {
		h := t.hands[thread]
		h.Load(parameters)
		clear(h.fixed)
		for part := t.first + thread; part < t.last; part += len(t.hands) {
			for i := t.start(part); i < t.start(part+1); i += coupling.Width {
				if stop() {
					stopped.Store(true)
					return
				}
				var weights [coupling.Width]float64
				samples := h.Draw(t.Key, uint32(iteration), uint32(i), strength)
				for s, sample := range samples[:min(len(samples), t.Batch-i)] {
					t.logWeights[i+s-t.start(t.first)], weights[s] = sample.LogWeight(), 1
				}
				h.Add(weights)
			}
			if !h.drain() {
				broken.Store(true)
			}
		}
	}
	for thread := 1; thread < len(t.hands); thread++ {
		group.Go(func() { share(thread) })
	}
	share(0)
	group.Wait()
	if comm.Any(t.comm, stopped.Load()) {
		return p, nil, false
	}

	logWeights := slices.Concat(comm.Gather(t.comm, t.logWeights)...)
	mean, variance := stat.MeanVariance(logWeights, nil)
	logSum := floats.LogSumExp(logWeights)
	floats.Scale(2, logWeights)
	p = Progress{Loss: -mean, Variance: variance, ESS: math.Exp(2*logSum-floats.LogSumExp(logWeights)) / float64(t.Batch)}
	if comm.Any(t.comm, broken.Load() || !finite.All(variance)) {
		return p, nil, true
	}

	sum := t.hands[0].fixed
	for _, h := range t.hands[1:] {
		for i, g := range h.fixed {
			sum[i] += g
		}
	}
	t.comm.SumInt64(sum)
	gradient = make([]float64, len(sum))
	for i, g := range sum {
		gradient[i] = float64(g) * (quantum / float64(t.Batch))
	}
	return p, gradient, true
}
