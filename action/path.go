package action

import "latflow/params"

// A Path is the theories S_t = S_0 + t (S_1 - S_0) that annealing and training go through. S_1 is
// the Gauge action, and S_0 the same at the coupling Start, which is 0 for the Haar measure.
type Path struct {
	Gauge
	Start float64
}

// PathOf is the path of a gauge job.
func PathOf(job *params.Job) Path { return Path{GaugeOf(job.Theory), job.Prior.Beta} }

// At is the action at time t.
func (p Path) At(t float64) Gauge {
	g := p.Gauge
	if t != 1 { // the end is the job's coupling itself, not that to rounding
		g.Beta = p.Start + t*(p.Beta-p.Start)
	}
	return g
}

// A PathTheory is a path on one Backend. As a theory, it is that of its present time.
type PathTheory struct {
	*GaugeTheory
	Path Path
}

// Bind sets up the path on a space of links, at t = 1.
func (p Path) Bind(s *Space) *PathTheory { return &PathTheory{p.Gauge.Bind(s), p} }

// MoveTo sets the time.
func (t *PathTheory) MoveTo(time float64) { t.beta = t.Path.At(time).Beta }

// Change is S_to - S_from for each sample. The next call to the theory overwrites it.
func (t *PathTheory) Change(U Field, from, to float64) []float64 {
	return t.actionAt(U, t.Path.At(to).Beta-t.Path.At(from).Beta)
}
