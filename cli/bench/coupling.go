package bench

import (
	"math/rand/v2"

	"latflow/coupling"
	"latflow/internal/must"
)

// couplingFlow times the model of arXiv:2008.05456: 48 layers, 2 × 32 channels and 16 knots.
func couplingFlow(s *Setup) *Table {
	size := []int{16, 16}
	m := must.Have(coupling.New(coupling.Theory{Kind: coupling.Gauge, Dims: 2, Group: su3, Beta: beta},
		coupling.Architecture{Name: coupling.Stripes, Layers: 48, Hidden: []int{32, 32}, Knots: 16}, 1))
	// With noise, no branch is as predictable as in the identity.
	random := rand.New(rand.NewPCG(1, 2))
	for i := range m.Parameters {
		m.Parameters[i] += 0.002 * random.NormFloat64()
	}
	worker, learner := must.Have(coupling.NewWorker(m, size, s.Kernels.Name)), must.Have(coupling.NewLearner(m, size, s.Kernels.Name))
	sample := make([]float64, worker.Reals())
	return s.table("The published SU(3) coupling flow on 16×16, on one core, per sample",
		&Line{Name: "sample", Kernels: s.Kernels.Name, items: 1, work: func() { worker.Draw(1, random.Uint32(), sample) }},
		&Line{Name: "sample and gradient", Kernels: s.Kernels.Name, items: 1, work: func() { learner.Add(1, 0, random.Uint32(), 1) }})
}
