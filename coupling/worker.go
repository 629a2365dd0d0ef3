package coupling

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"latflow/internal/finite"
	"latflow/internal/kernel/conv"
	"latflow/internal/kernel/nn"
)

// A flow holds Width configurations and moves them. A learner's also holds their forces:
// base sets those to ∂ log q, forward pushes them, action adds to them, and pull turns
// them into the parameters' gradient.
type flow interface {
	reals() int
	draw(random *[Width]stream)
	check(config []float64) error // that it lies on the group
	load(configs [Width][]float64)
	store(config []float64, sample int, random stream)
	angles(sample int) []float64 // of one matrix, and else nil

	base() (logQ [Width]float64)
	// Both add the log det of forward to that of the vector.
	forward()
	inverse()
	action(strength float64) [Width]float64
	pull(weights [Width]float64)
}

// A Sample is what is known of a configuration.
type Sample struct {
	LogQ   float64 // against the normalised Haar measure, or Π dφ
	Action float64
	Trace  float64 // of one matrix: Re tr U / N
}

// LogWeight is -S - log q, whose exponential has the mean Z.
func (s Sample) LogWeight() float64 { return -s.Action - s.LogQ }

// An engine is a model laid out on a lattice.
type engine struct {
	flow         flow
	logDet       []float64
	conditioners []*conditioner
	random       [Width]stream
	samples      [Width]Sample
}

func newEngine[T conv.Real](m *Model, size []int, kernels conv.Kernels[T], learner bool) (*engine, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	if err := m.Fits(size); err != nil {
		return nil, err
	}
	b := &builder{vector: newVector(kernels.Tiles, m.Theory.Group.N), newNetwork: nn.NewFactory(kernels, learner).New, learner: learner, shared: map[buffer]tiles{}}
	e := &engine{logDet: b.logDet.numbers}
	for i := range e.random {
		e.random[i] = newStream()
	}
	switch m.Theory.Kind {
	case Gauge:
		e.flow = newGaugeFlow(m, size, b)
	case Phi4:
		e.flow = newScalarFlow(m, slices.Clone(size), b)
	case Matrix:
		e.flow = newMatrixFlow(m, b)
	}
	e.conditioners = b.conditioners
	e.load(m.Parameters)
	return e, nil
}

func newEngine32(m *Model, size []int, kernels string, learner bool) (*engine, error) {
	set, err := conv.Choose(kernels)
	if err != nil {
		return nil, err
	}
	return newEngine(m, size, set, learner)
}

func (e *engine) load(parameters []float64) {
	for _, c := range e.conditioners {
		c.load(parameters)
	}
}

// seed draws the base.
func (e *engine) seed(key uint64, purpose, step, first uint32) {
	for i := range e.random {
		e.random[i].start(key, purpose, step, first+uint32(i))
	}
	e.flow.draw(&e.random)
}

// generate flows from the base, and measures the samples.
func (e *engine) generate(strength float64) {
	clear(e.logDet)
	base := e.flow.base()
	e.flow.forward()
	e.measure(strength)
	e.setLogQ(base)
}

func (e *engine) setLogQ(base [Width]float64) {
	for i := range e.samples {
		e.samples[i].LogQ = base[i] - e.logDet[i]
	}
}

func (e *engine) measure(strength float64) {
	for i, S := range e.flow.action(strength) {
		e.samples[i] = Sample{Action: S}
		angles := e.flow.angles(i)
		for _, angle := range angles {
			e.samples[i].Trace += math.Cos(angle) / float64(len(angles))
		}
	}
}

// A Worker samples a model on one lattice. It serves one goroutine, and allocates nothing.
type Worker struct {
	*engine
	// If it holds any samples, they are those of a key from the first on.
	holds bool
	key   uint64
	first uint32
	last  int // the one that Draw gave last
}

// NewWorker copies the model's parameters. Kernels is "avx512", "avx2", "go", or
// empty for the fastest.
func NewWorker(m *Model, size []int, kernels string) (*Worker, error) {
	e, err := newEngine32(m, size, kernels, false)
	if err != nil {
		return nil, err
	}
	return &Worker{engine: e}, nil
}

// Reals is the length of a configuration.
func (w *Worker) Reals() int { return w.flow.reals() }

// Draw gives the sample of a key and index, on which alone it depends. It makes Width samples at a time, so consecutive indices
// cost least. It fills config, which is nil or Reals long; nil saves most of the work for a large matrix.
func (w *Worker) Draw(key uint64, index uint32, config []float64) Sample {
	if !w.holds || key != w.key || index-w.first >= Width {
		w.holds, w.key, w.first = true, key, index
		w.seed(key, forSampling, 0, index)
		w.generate(1)
	}
	if w.last = int(index - w.first); config != nil {
		random := w.random[w.last]
		unused := *random.philox
		w.flow.store(config, w.last, random)
		*random.philox = unused
	}
	return w.samples[w.last]
}

// Angles returns the eigen-angles of the one matrix that was drawn last, until
// the next is. It is nil for a lattice.
func (w *Worker) Angles() []float64 { return w.flow.angles(w.last) }

// Evaluate finds log q of a configuration by the inverse flow.
func (w *Worker) Evaluate(config []float64) (Sample, error) {
	samples, err := w.EvaluateAll(config)
	if err != nil {
		return Sample{}, err
	}
	return samples[0], nil
}

// EvaluateAll does that for 1 to Width configurations, at the cost of one. The result lasts until the next call.
func (w *Worker) EvaluateAll(configs ...[]float64) ([]Sample, error) {
	for _, config := range configs {
		if len(config) != w.Reals() {
			return nil, fmt.Errorf("the configuration has %d numbers, and the model takes %d", len(config), w.Reals())
		}
		if !finite.All(config...) {
			return nil, errors.New("the configuration holds a number that is not finite")
		}
		if err := w.flow.check(config); err != nil {
			return nil, err
		}
	}
	var all [Width][]float64
	for i := range all {
		all[i] = configs[i%len(configs)]
	}
	w.holds = false
	w.flow.load(all)
	w.measure(1)
	clear(w.logDet)
	w.flow.inverse()
	w.setLogQ(w.flow.base())
	return w.samples[:len(configs)], nil
}

// A Learner sums path gradients of S + log q over samples. It serves one
// goroutine, and allocates nothing.
type Learner struct{ *engine }

// NewLearner takes the arguments of NewWorker.
func NewLearner(m *Model, size []int, kernels string) (*Learner, error) {
	e, err := newEngine32(m, size, kernels, true)
	if err != nil {
		return nil, err
	}
	return &Learner{e}, nil
}

// Load replaces the parameters.
func (l *Learner) Load(parameters []float64) { l.load(parameters) }

// Draw makes the samples from the first on, which no Worker draws. Strength multiplies the action.
func (l *Learner) Draw(key uint64, iteration, first uint32, strength float64) [Width]Sample {
	l.seed(key, forTraining, iteration, first)
	l.generate(strength)
	return l.samples
}

// Add adds their gradients to the sum, each with its weight. It may follow each Draw once.
func (l *Learner) Add(weights [Width]float64) { l.flow.pull(weights) }

// Drain adds the sum to gradient, and starts a new one.
func (l *Learner) Drain(gradient []float64) {
	for _, c := range l.conditioners {
		c.drain(gradient)
	}
}
