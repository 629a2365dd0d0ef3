package nn

import (
	"slices"

	"latflow/internal/kernel/conv"
)

// A Network is the weights and last activations of one network for conv.Width samples, in whichever precision it runs.
// Its inputs, outputs and their cotangents are tiles of package kernel, by row and then sample. It serves one goroutine.
type Network interface {
	// Load sets the parameters.
	Load(parameters []float64)
	// Forward runs the network.
	Forward(in []float64)
	// Output gives some rows of the result, from the first on.
	Output(out []float64, first int)
	// SetCotangent takes that of some rows of the output.
	SetCotangent(dOut []float64, first int)
	// Backward computes the cotangent of the last Forward's input, once all of the output's is set. If learn is
	// set it also accumulates the parameters' gradient.
	Backward(dIn []float64, learn bool)
	// Drain adds the accumulated gradient to its argument, and clears it.
	Drain(gradient []float64)
}

// A Wiring joins a network to its user. The rows of its plan are some copies of the user's, one after the other.
type Wiring struct {
	Copies  int
	In, Out []Wire
}

// A Wire joins one of the user's reals to a channel of a copy. None of either has more than two wires.
type Wire struct {
	Real, Copy, Channel int
	Factor              float64
}

// A port is the wires at one end, as the kernels take them.
type port struct {
	rows, size int           // the user's rows, and the numbers in each
	widen      []conv.Term   // from all copies
	narrow     [][]conv.Term // by copy
}

func newPort(wires []Wire, copies, rows, channels, stride int) port {
	reals := 1 + slices.MaxFunc(wires, func(a, b Wire) int { return a.Real - b.Real }).Real
	p, widen, narrow := port{rows: rows / copies, size: reals * conv.Width}, make(sparse, reals), make(sparse, copies*channels)
	for _, w := range wires {
		widen.add(w.Real, w.Copy*p.rows*stride/conv.Width+w.Channel, w.Factor)
		narrow.add(w.Copy*channels+w.Channel, w.Real, w.Factor)
	}
	wide, _ := widen.transform()
	all, _ := narrow.transform()
	p.widen, p.narrow = wide.terms, slices.Collect(slices.Chunk(all.terms, 2*channels))
	return p
}

// A Factory makes the networks of one goroutine, which share what memory they can.
type Factory[T conv.Real] struct {
	kernels  conv.Kernels[T]
	backward bool
	shared   map[[4]int]conv.Matrix[T]
}

// NewFactory returns a factory whose networks can run Backward only if asked.
func NewFactory[T conv.Real](kernels conv.Kernels[T], backward bool) *Factory[T] {
	return &Factory[T]{kernels, backward, map[[4]int]conv.Matrix[T]{}}
}

type network[T conv.Real] struct {
	conv.Kernels[T]
	in, out       port
	layers        []layer[T]
	value, dValue []conv.Matrix[T] // by level, from the input on
	one           conv.Matrix[T]   // one channel, which the biases multiply
	noBias        []T
}

// A layer is one convolution.
type layer[T conv.Real] struct {
	*step
	taps                          int
	weights, transposed, gradient conv.Weights[T]
	bias, dBias                   conv.Weights[T]
	spreadX, spreadY              conv.Matrix[T] // scratch on the transformed sides
}

// scratch returns the shared matrix of one use and level, with a spare row.
func (f *Factory[T]) scratch(use, level, rows, channels int) conv.Matrix[T] {
	key := [4]int{use, level, rows, channels}
	if _, ok := f.shared[key]; !ok {
		f.shared[key] = conv.NewField[T](rows+1, channels)
	}
	return f.shared[key]
}

// New returns a network with zero weights.
func (f *Factory[T]) New(shape Shape, plan *Plan, wiring Wiring) Network {
	n := &network[T]{Kernels: f.kernels, one: conv.NewField[T](1, 1), noBias: make([]T, conv.Pad(slices.Max(shape.Channels)))}
	copy(n.one.Data, slices.Repeat([]T{1}, conv.Width))
	level := func(rows, channels int) {
		if shared := f.scratch(0, len(n.value), rows, channels); f.backward {
			n.value, n.dValue = append(n.value, conv.NewField[T](rows+1, channels)), append(n.dValue, shared)
		} else {
			n.value = append(n.value, shared)
		}
	}
	level(plan.inputs, shape.Channels[0])
	for l := range plan.steps {
		s, in, out := &plan.steps[l], shape.Channels[l], shape.Channels[l+1]
		level(s.rows, out)
		c := layer[T]{step: s, taps: shape.taps(l), weights: conv.NewWeights[T](len(s.slots), in, out), bias: conv.NewWeights[T](1, 1, out)}
		c.spreadX, c.spreadY = f.scratch(1, 0, s.spread.rows, in), f.scratch(2, 0, s.collectBack.rows, out)
		if f.backward {
			c.gradient, c.transposed, c.dBias = conv.NewWeights[T](len(s.slots), in, out), conv.NewWeights[T](len(s.slots), out, in), conv.NewWeights[T](1, 1, out)
		}
		n.layers = append(n.layers, c)
	}
	last := len(n.layers)
	n.in = newPort(wiring.In, wiring.Copies, plan.inputs, shape.Channels[0], n.value[0].Stride)
	n.out = newPort(wiring.Out, wiring.Copies, plan.steps[last-1].rows, shape.Channels[last], n.value[last].Stride)
	return n
}

// pair visits each row of some weights and their bias with the rows of p that it mixes,
// and returns what follows the layer's part of p.
func (c *layer[T]) pair(w, bias conv.Weights[T], p []float64, visit func(row []T, p []float64, factor float64)) []float64 {
	for i, slot := range c.slots {
		m := w.Slot(i)
		for _, s := range slot.mix {
			for k := range w.In {
				visit(m.Row(k)[:w.Out], p[(s.tap*w.In+k)*w.Out:], s.factor)
			}
		}
	}
	p = p[c.taps*w.In*w.Out:]
	visit(bias.Data[:w.Out], p, 1)
	return p[w.Out:]
}

func (n *network[T]) Load(p []float64) {
	for l := range n.layers {
		c := &n.layers[l]
		clear(c.weights.Data)
		clear(c.bias.Data)
		p = c.pair(c.weights, c.bias, p, func(row []T, p []float64, factor float64) {
			for j, x := range p[:len(row)] {
				row[j] += T(factor * x)
			}
		})
		for i := 0; c.transposed.Data != nil && i < len(c.slots); i++ {
			from, to := c.weights.Slot(i), c.transposed.Slot(i)
			for k := range c.weights.In {
				for j, x := range from.Row(k)[:c.weights.Out] {
					to.Data[j*to.Stride+k] = x
				}
			}
		}
	}
}

func (n *network[T]) Drain(g []float64) {
	for l := range n.layers {
		c := &n.layers[l]
		g = c.pair(c.gradient, c.dBias, g, func(row []T, g []float64, factor float64) {
			for j, x := range row {
				g[j] += factor * float64(x)
			}
		})
		clear(c.gradient.Data)
		clear(c.dBias.Data)
	}
}

// narrow fills some rows of all copies, from the first on.
func (n *network[T]) narrow(p *port, to conv.Matrix[T], from []float64, first int) {
	for r := range len(from) / p.size {
		for c, terms := range p.narrow {
			n.Narrow(to.From(c*p.rows+first+r), from[r*p.size:][:p.size], terms)
		}
	}
}

func (n *network[T]) widen(p *port, to []float64, from conv.Matrix[T], first int) {
	for r := range len(to) / p.size {
		n.Widen(to[r*p.size:][:p.size], from.From(first+r), p.widen)
	}
}

func (n *network[T]) Output(out []float64, first int) {
	n.widen(&n.out, out, n.value[len(n.layers)], first)
}

func (n *network[T]) SetCotangent(dOut []float64, first int) {
	n.narrow(&n.out, n.dValue[len(n.layers)], dOut, first)
}

func (n *network[T]) apply(t transform, to, from conv.Matrix[T]) {
	n.Combine(to, from, t.terms, t.count)
}

// input returns what the products of layer l read.
func (n *network[T]) input(l int) conv.Matrix[T] {
	c := &n.layers[l]
	if c.spread.rows == 0 {
		return n.value[l]
	}
	n.apply(c.spread, c.spreadX, n.value[l])
	return c.spreadX
}

func (n *network[T]) multiply(to, from conv.Matrix[T], w conv.Weights[T], bias []T, products []product) {
	for i := range products {
		if p := &products[i]; p.biased {
			n.Convolve(to, from, w, bias, &p.Product)
		} else {
			n.Convolve(to, from, w, n.noBias, &p.Product)
		}
	}
}

func (n *network[T]) Forward(in []float64) {
	n.narrow(&n.in, n.value[0], in, 0)
	for l := range n.layers {
		c, x, y := &n.layers[l], n.input(l), n.value[l+1]
		if c.spread.rows == 0 {
			n.multiply(y, x, c.weights, c.bias.Data, c.forward)
		} else {
			n.multiply(c.spreadY, x, c.weights, c.bias.Data, c.forward)
			n.apply(c.collect, y, c.spreadY)
		}
		if l+1 < len(n.layers) {
			n.Activate(y.Data[:c.rows*y.Stride])
		}
	}
}

func (n *network[T]) Backward(dIn []float64, learn bool) {
	for l := len(n.layers) - 1; l >= 0; l-- {
		c, dx, dy := &n.layers[l], n.dValue[l], n.dValue[l+1]
		if c.spread.rows > 0 {
			n.apply(c.collectBack, c.spreadY, dy)
			dx, dy = c.spreadX, c.spreadY
		}
		if learn {
			x := n.input(l)
			for i, slot := range c.slots {
				if slot.pairs != nil {
					n.Outer(c.gradient, i, x, dy, slot.pairs)
				}
			}
			n.Outer(c.dBias, 0, n.one, dy, c.biased)
		}
		n.multiply(dx, dy, c.transposed, nil, c.backward)
		if c.spread.rows > 0 {
			n.apply(c.spreadBack, n.dValue[l], dx)
		}
		if l > 0 {
			n.Slope(n.dValue[l].Data, n.value[l].Data[:n.layers[l-1].rows*dx.Stride])
		}
	}
	n.widen(&n.in, dIn, n.dValue[0], 0)
}
