package reversekl

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"latflow/coupling"
	"latflow/decomp/comm"
	"latflow/internal/must"
)

func scalar(lambda float64) coupling.Theory {
	return coupling.Theory{Kind: coupling.Phi4, Dims: 2, M2: -4, Lambda: lambda}
}

// A goal is what a training must reach on fresh samples.
type goal struct {
	theory       coupling.Theory
	architecture coupling.Architecture
	size         []int
	options      Options
	ess, logZ    float64 // logZ is NaN if unknown
}

// An ensemble is weighted samples, and the Metropolis chain through them.
type ensemble struct {
	goal
	weights, values []float64 // see observe
	chain           []float64
	acceptance      float64
}

func coreSeconds() float64 {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return math.NaN()
	}
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// observe returns the trace of one matrix, Σφ/√V, or Q for U(1) on a square lattice.
func (g goal) observe(s coupling.Sample, config []float64) (q float64) {
	switch {
	case g.theory.Kind == coupling.Matrix:
		return s.Trace
	case g.theory.Kind == coupling.Phi4:
		return floats.Sum(config) / math.Sqrt(float64(len(config)))
	case g.theory.Group.N > 1:
		return 0
	}
	l := g.size[0]
	link := func(x, y, mu int) complex128 {
		i := 2 * (2*(y%l*l+x%l) + mu)
		return complex(config[i], config[i+1])
	}
	for site := range l * l {
		x, y := site%l, site/l
		q += cmplx.Phase(link(x, y, 0)*link(x+1, y, 1)/link(x, y+1, 0)/link(x, y, 1)) / (2 * math.Pi)
	}
	return q
}

func (g goal) check(t *testing.T, count int) ensemble {
	m, start := must.Have(coupling.New(g.theory, g.architecture, 1)), coreSeconds()
	g.options.Size, g.options.Key = m.TrainingSize(g.size), 1
	result := must.Have(Train(comm.Self(), 1, m, g.options, nil))
	worker, trained := must.Have(coupling.NewWorker(result.Model, g.size, "")), coreSeconds()
	var config []float64
	if g.theory.Kind != coupling.Matrix {
		config = make([]float64, worker.Reals())
	}
	e, rng, last := ensemble{goal: g}, rand.New(rand.NewPCG(1, 2)), 0
	for i := range count {
		s := worker.Draw(1, uint32(i), config)
		e.weights, e.values = append(e.weights, s.LogWeight()), append(e.values, g.observe(s, config))
		if -rng.ExpFloat64() < e.weights[i]-e.weights[last] {
			last, e.acceptance = i, e.acceptance+1/float64(count)
		}
		e.chain = append(e.chain, e.values[last])
	}
	top := floats.Max(e.weights)
	for i, logWeight := range e.weights {
		e.weights[i] = math.Exp(logWeight - top)
	}
	mean, deviation := stat.MeanStdDev(e.weights, nil)
	logZ, spread := top+math.Log(mean), deviation/mean
	ess, err := 1/(1+spread*spread), spread/math.Sqrt(float64(count))
	t.Logf("%+v on %v: %d iterations in %.1f core-s; %.3f ms a sample; ESS %.4f, acceptance %.3f; log Z %.6f ± %.6f, exact %.6f",
		[]any{g.theory, g.theory.Beta, g.theory.Lambda, g.theory.Coefficients}, g.size, result.State.s.Iteration, trained-start,
		1e3*(coreSeconds()-trained)/float64(count), ess, e.acceptance, logZ, err, g.logZ)
	if !(ess >= g.ess) || math.Abs(logZ-g.logZ) > 4*err+1e-7 {
		t.Errorf("%v: want ESS %g and log Z %.6f", g.theory, g.ess, g.logZ)
	}
	return e
}

// compare checks the reweighted mean of a power of the values.
func (e ensemble) compare(t *testing.T, power, want, wantError float64) {
	x := slices.Clone(e.values)
	for i := range x {
		x[i] = math.Pow(x[i], power)
	}
	mean, variance := stat.Mean(x, e.weights), 0.0
	for i, w := range e.weights {
		variance += w * w * (x[i] - mean) * (x[i] - mean)
	}
	err := math.Sqrt(variance) / floats.Sum(e.weights)
	t.Logf("    moment %g is %.5f ± %.5f, against %.5f ± %.5f", power, mean, err, want, wantError)
	if !(math.Abs(mean-want) < 4*math.Hypot(err, wantError)) {
		t.Errorf("%v: the moment is wrong", e.theory)
	}
}

// compareWithHMC checks ⟨(Σφ)²⟩/V on a square lattice against plain leapfrog trajectories.
func (e ensemble) compareWithHMC(t *testing.T, trajectories int) {
	const steps, bins = 25, 40
	l, rng := e.size[0], rand.New(rand.NewPCG(3, 4))
	phi, next, momentum := make([]float64, l*l), make([]float64, l*l), make([]float64, l*l)
	kick := func(by float64) (energy float64) {
		for i, x := range next {
			around := next[i/l*l+(i+1)%l] + next[i/l*l+(i+l-1)%l] + next[(i+l)%(l*l)] + next[(i+l*l-l)%(l*l)]
			momentum[i] -= by * (2*(4+e.theory.M2)*x + 4*e.theory.Lambda*x*x*x - 2*around)
			energy += momentum[i]*momentum[i]/2 + (4+e.theory.M2+e.theory.Lambda*x*x)*x*x - x*around
		}
		return energy
	}
	means := make([]float64, bins+1)
	for n := range trajectories / bins * (bins + 1) {
		copy(next, phi)
		for i := range momentum {
			momentum[i] = rng.NormFloat64()
		}
		h, before := 0.04+0.05*rng.Float64(), kick(0)
		for range steps {
			floats.AddScaled(next, h/2, momentum)
			kick(h)
			floats.AddScaled(next, h/2, momentum)
		}
		if -rng.ExpFloat64() < before-kick(0) {
			copy(phi, next)
		}
		means[n/(trajectories/bins)] += math.Pow(e.observe(coupling.Sample{}, phi), 2) / float64(trajectories/bins)
	}
	mean, deviation := stat.MeanStdDev(means[1:], nil)
	e.compare(t, 2, mean, deviation/math.Sqrt(bins))
}
