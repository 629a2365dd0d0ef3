package coupling

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/internal/finite"
	"latflow/internal/kernel/conv"
	"latflow/internal/kernel/nn"
)

// A flow holds one configuration and moves it. A learner's also holds a force:
// base sets it to ∂ log q, forward pushes it, action adds to it, and pull turns
// it into the parameters' gradient.
type flow interface {
	reals() int
	draw(random stream)
	check(config []float64) error // that it lies on the group
	load(config []float64)
	store(config []float64, random stream)
	angles() []float64 // of one matrix, and else nil

	base() (logQ float64)
	forward() (logDet float64)
	inverse() (logDet float64) // of forward
	action(strength float64) float64
	pull()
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
	conditioners []*conditioner
	random       stream
}

func newEngine[T conv.Real](m *Model, size []int, kernels conv.Kernels[T], learner bool) (engine, error) {
	if err := m.Validate(); err != nil {
		return engine{}, err
	}
	if err := m.Fits(size); err != nil {
		return engine{}, err
	}
	b := &builder{newNetwork: nn.NewFactory(kernels, learner).New, products: kernels.Products, learner: learner, shared: map[buffer][]float64{}}
	e := engine{random: newStream()}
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

func newEngine32(m *Model, size []int, kernels string, learner bool) (engine, error) {
	set, err := conv.Choose(kernels)
	if err != nil {
		return engine{}, err
	}
	return newEngine(m, size, set, learner)
}

func (e *engine) load(parameters []float64) {
	for _, c := range e.conditioners {
		c.load(parameters)
	}
}

// generate draws from the base and flows, and returns log q.
func (e *engine) generate() float64 {
	e.flow.draw(e.random)
	base := e.flow.base()
	return base - e.flow.forward()
}

func (e *engine) measure(logQ, strength float64) Sample {
	s := Sample{LogQ: logQ, Action: e.flow.action(strength)}
	if angles := e.flow.angles(); angles != nil {
		for _, angle := range angles {
			s.Trace += math.Cos(angle)
		}
		s.Trace /= float64(len(angles))
	}
	return s
}

// A Worker samples a model on one lattice. It serves one goroutine, and allocates nothing.
type Worker struct{ engine }

// NewWorker copies the model's parameters. Kernels is "avx512", "avx2", "go", or
// empty for the fastest.
func NewWorker(m *Model, size []int, kernels string) (*Worker, error) {
	e, err := newEngine32(m, size, kernels, false)
	if err != nil {
		return nil, err
	}
	return &Worker{e}, nil
}

// Reals is the length of a configuration.
func (w *Worker) Reals() int { return w.flow.reals() }

// Draw makes the sample of a key and index, on which alone it depends. It fills
// config, which is nil or Reals long; nil saves most of the work for a large matrix.
func (w *Worker) Draw(key uint64, index uint32, config []float64) Sample {
	w.random.start(key, forSampling, 0, index)
	s := w.measure(w.generate(), 1)
	if config != nil {
		w.flow.store(config, w.random)
	}
	return s
}

// Angles returns the eigen-angles of the one matrix that was drawn last, until
// the next is. It is nil for a lattice.
func (w *Worker) Angles() []float64 { return w.flow.angles() }

// Evaluate finds log q of a configuration by the inverse flow.
func (w *Worker) Evaluate(config []float64) (Sample, error) {
	if len(config) != w.Reals() {
		return Sample{}, fmt.Errorf("the configuration has %d numbers, and the model takes %d", len(config), w.Reals())
	}
	if !finite.All(config...) {
		return Sample{}, errors.New("the configuration holds a number that is not finite")
	}
	if err := w.flow.check(config); err != nil {
		return Sample{}, err
	}
	w.flow.load(config)
	s := w.measure(0, 1)
	logDet := w.flow.inverse()
	s.LogQ = w.flow.base() - logDet
	return s, nil
}

// A Learner sums path gradients of S + log q over samples. It serves one
// goroutine, and allocates nothing.
type Learner struct{ engine }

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

// Add draws a sample, which no Worker draws, and adds its gradient to the sum.
// Strength multiplies the action.
func (l *Learner) Add(key uint64, iteration, index uint32, strength float64) Sample {
	l.random.start(key, forTraining, iteration, index)
	s := l.measure(l.generate(), strength)
	l.flow.pull()
	return s
}

// Drain adds the sum to gradient, and starts a new one.
func (l *Learner) Drain(gradient []float64) {
	for _, c := range l.conditioners {
		c.drain(gradient)
	}
}

// Bytes estimates, from above, the memory of one Worker or Learner on a lattice that the model Fits.
func (m *Model) Bytes(size []int, learner bool) int64 {
	t, a := m.Theory, m.Architecture
	const loop, small = 64, 1 << 16 // the bytes of a short path, and of all that does not grow
	matrix, planes := 16*t.Group.N*t.Group.N, t.Dims*(t.Dims-1)/2
	site, fixed := t.Dims*matrix+loop, 8*len(m.Parameters)+8*matrix+small
	for _, loops := range action.GaugeOf(t).Loops(t.Dims) {
		site += len(loops.Paths) * loop
	}
	if learner {
		site, fixed = site+(t.Dims+3)*matrix, 3*fixed
	}
	if a.Name != Sweep && t.Dims > 0 {
		blocks := m.blocks()
		last := blocks[len(blocks)-1]
		const single, perValue = 4, 12 // the bytes of a float32 or an index; and of an output, in single and in double precision
		network := single*(last.Taps*last.Channels[0]+conv.Width) + perValue*last.values/m.period()
		for _, channels := range a.Hidden {
			network += single * (channels + conv.Width)
		}
		masks, mask := min(a.Layers, 2), single*last.Taps*(len(last.Channels)+last.Channels[0])
		if a.Name == Stripes {
			masks, mask = min(a.Layers, 2*stripePeriod*planes), mask+loop*m.stripeLoops()
		}
		if t.Kind == Phi4 || m.conjugates() {
			network, mask = 2*network, 2*mask
		}
		site += 2*network + masks*mask
		if learner {
			site += a.Layers * (network + (planes+1)*matrix)
		}
	}
	return int64(site)*int64(lattice(size).volume()) + int64(fixed)
}
