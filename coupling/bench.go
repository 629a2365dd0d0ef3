package coupling

import (
	"time"

	"latflow/internal/kernel"
)

// Bench returns the least time that one sample took on one core, without and
// with its gradient, over tries of the given total length. The model is that of
// arXiv:2008.05456 for SU(3) on 16²: 48 layers, 2 × 32 channels and 16 knots.
func Bench(kernels string, length time.Duration) (sample, gradient time.Duration, err error) {
	size := []int{16, 16}
	m, err := New(Theory{Kind: Gauge, Dims: 2, Group: kernel.Group{N: 3, Special: true}, Beta: 6}, Architecture{Name: Stripes}, 1)
	if err != nil {
		return 0, 0, err
	}
	m.perturb(0.002) // so that no branch is as predictable as in the identity
	worker, err := NewWorker(m, size, kernels)
	if err != nil {
		return 0, 0, err
	}
	learner, err := NewLearner(m, size, kernels)
	if err != nil {
		return 0, 0, err
	}
	fastest := func(run func(index uint32)) (best time.Duration) {
		for index, begin := uint32(0), time.Now(); index == 0 || time.Since(begin) < length/2; index++ {
			start := time.Now()
			run(index)
			if took := time.Since(start); index == 0 || took < best {
				best = took
			}
		}
		return best
	}
	config := make([]float64, worker.Reals())
	return fastest(func(i uint32) { worker.Draw(1, i, config) }), fastest(func(i uint32) { learner.Add(1, 0, i, 1) }), nil
}

// perturb adds Gaussian noise to the parameters.
func (m *Model) perturb(deviation float64) {
	random := newStream()
	for i := range m.Parameters {
		m.Parameters[i] += deviation * random.NormFloat64()
	}
}
