package nn

import "latflow/internal/kernel/conv"

// A Network is the weights and last activations of one network, in whichever
// precision it runs. Inputs, outputs and their cotangents are stored by row and
// then channel. It serves one goroutine.
type Network interface {
	// Load sets the parameters.
	Load(parameters []float64)
	// Forward computes out from in.
	Forward(out, in []float64)
	// Backward computes the cotangent of the last Forward's input. If learn is
	// set it also accumulates the parameters' gradient.
	Backward(dIn, dOut []float64, learn bool)
	// Drain adds the accumulated gradient to its argument, and clears it.
	Drain(gradient []float64)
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

// Level 0 of a network is its input unfolded: a row holds all that the taps of
// the first convolution see. That fills the vectors, although inputs have few channels.
type network[T conv.Real] struct {
	conv.Kernels[T]
	*Plan
	layers        []layer[T]
	value, dValue []conv.Matrix[T] // by level
	one           conv.Matrix[T]   // one row (1, 0, ...), which the biases multiply
}

// A layer is one convolution. Each product has depth rows of weights, and the bias follows.
type layer[T conv.Real] struct {
	step
	taps, in, out, depth          int
	weights, transposed, gradient conv.Matrix[T]
	spreadX, spreadY              conv.Matrix[T] // scratch on the transformed sides
}

// scratch returns the shared matrix of one use and level, with a spare row.
func (f *Factory[T]) scratch(use, level, rows, channels int) conv.Matrix[T] {
	key := [4]int{use, level, rows, channels}
	if _, ok := f.shared[key]; !ok {
		f.shared[key] = conv.NewMatrix[T](rows+1, channels)
	}
	return f.shared[key]
}

// New returns a network with zero weights.
func (f *Factory[T]) New(shape Shape, plan *Plan) Network {
	n := &network[T]{Kernels: f.kernels, Plan: plan, one: conv.NewMatrix[T](1, 1)}
	n.one.Data[0] = 1
	level := func(rows, channels int) {
		if shared := f.scratch(0, len(n.value), rows, channels); f.backward {
			n.value, n.dValue = append(n.value, conv.NewMatrix[T](rows+1, channels)), append(n.dValue, shared)
		} else {
			n.value = append(n.value, shared)
		}
	}
	for l, s := range plan.steps {
		c := layer[T]{step: s, taps: shape.Taps, in: shape.Channels[l], out: shape.Channels[l+1]}
		if l == 0 {
			c.taps, c.in = 1, c.taps*c.in
			level(s.rows, c.in)
		}
		level(s.rows, c.out)
		c.depth = conv.Depth(c.in)
		c.weights = conv.NewMatrix[T](c.bias()+1, c.out)
		c.spreadX, c.spreadY = f.scratch(1, 0, s.spread.rows, c.in), f.scratch(2, 0, s.collectBack.rows, c.out)
		if f.backward {
			c.gradient, c.transposed = conv.NewMatrix[T](conv.Depth(c.bias()+1), c.out), conv.NewMatrix[T](len(s.products)*c.out, c.in)
		}
		n.layers = append(n.layers, c)
	}
	return n
}

func (c *layer[T]) bias() int { return len(c.products) * c.depth }

// pair visits each row of a matrix like weights with the rows of p that it mixes,
// and returns what follows the layer's part of p.
func (c *layer[T]) pair(m conv.Matrix[T], p []float64, visit func(row []T, p []float64, factor float64)) []float64 {
	for i, product := range c.products {
		for _, s := range product.mix {
			for k := range c.in {
				visit(m.Row(i*c.depth + k)[:c.out], p[(s.tap*c.in+k)*c.out:], s.factor)
			}
		}
	}
	p = p[c.taps*c.in*c.out:]
	visit(m.Row(c.bias())[:c.out], p, 1)
	return p[c.out:]
}

func (n *network[T]) Load(p []float64) {
	for l := range n.layers {
		c := &n.layers[l]
		clear(c.weights.Data)
		p = c.pair(c.weights, p, func(row []T, p []float64, factor float64) {
			for j, x := range p[:len(row)] {
				row[j] += T(factor * x)
			}
		})
		for i := 0; c.transposed.Data != nil && i < len(c.products); i++ {
			for k := range c.in {
				column := c.transposed.From(i * c.out).Data[k:]
				for j, x := range c.weights.Row(i*c.depth + k)[:c.out] {
					column[j*c.transposed.Stride] = x
				}
			}
		}
	}
}

func (n *network[T]) Drain(g []float64) {
	for l := range n.layers {
		c := &n.layers[l]
		g = c.pair(c.gradient, g, func(row []T, g []float64, factor float64) {
			for j, x := range row {
				g[j] += factor * float64(x)
			}
		})
		clear(c.gradient.Data)
	}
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

func (n *network[T]) Forward(out, in []float64) {
	first, last := &n.layers[0], &n.layers[len(n.layers)-1]
	for r := range first.rows {
		unfold(n.value[0].Row(r), in, n.unfolded[r*first.in:][:first.in])
	}
	for l := range n.layers {
		c, x, y := &n.layers[l], n.input(l), n.value[l+1]
		sums := y
		if c.spread.rows > 0 {
			sums = c.spreadY
		}
		from, to := c.biased[0]*sums.Stride, c.biased[1]*sums.Stride
		clear(sums.Data[:from])
		clear(sums.Data[to:])
		for biased, filled := sums.Data[from:to], copy(sums.Data[from:], c.weights.Row(c.bias())); filled < len(biased); {
			filled += copy(biased[filled:], biased[:filled])
		}
		for i := range c.products {
			n.Multiply(sums, x, c.weights.From(i*c.depth), c.products[i].to, c.products[i].from, c.in)
		}
		if c.spread.rows > 0 {
			n.apply(c.collect, y, sums)
		}
		if c != last {
			n.Activate(y.Data)
		}
	}
	for r := range last.rows {
		convert(out[r*last.out:][:last.out], n.value[len(n.layers)].Row(r))
	}
}

func (n *network[T]) Backward(dIn, dOut []float64, learn bool) {
	first, last := &n.layers[0], &n.layers[len(n.layers)-1]
	for r := range last.rows {
		convert(n.dValue[len(n.layers)].Row(r)[:last.out], dOut[r*last.out:])
	}
	for l := len(n.layers) - 1; l >= 0; l-- {
		c, dx, dy := &n.layers[l], n.dValue[l], n.dValue[l+1]
		if c.spread.rows > 0 {
			n.apply(c.collectBack, c.spreadY, dy)
			dx, dy = c.spreadX, c.spreadY
		}
		if learn {
			x := n.input(l)
			for i, p := range c.products {
				n.Outer(c.gradient.From(i*c.depth), x, dy.From(int(p.to[0])), p.from[:p.count], c.in)
			}
			n.Outer(c.gradient.From(c.bias()), n.one, dy.From(c.biased[0]), n.zeros[c.biased[0]:c.biased[1]], 1)
		}
		clear(dx.Data)
		for i := range c.products {
			n.Multiply(dx, dy, c.transposed.From(i*c.out), c.products[i].from, c.products[i].to, c.out)
		}
		if c.spread.rows > 0 {
			n.apply(c.spreadBack, n.dValue[l], dx)
		}
		if l > 0 {
			n.Slope(n.dValue[l].Data, n.value[l].Data)
		}
	}
	clear(dIn)
	for r := range first.rows {
		fold(dIn, n.dValue[0].Row(r), n.unfolded[r*first.in:][:first.in])
	}
}

func unfold[T conv.Real](row []T, in []float64, from []int32) {
	row = row[:len(from)]
	for i, j := range from {
		row[i] = T(in[j])
	}
}

func fold[T conv.Real](in []float64, row []T, from []int32) {
	row = row[:len(from)]
	for i, j := range from {
		in[j] += float64(row[i])
	}
}

// convert fills to from the start of from.
func convert[To, From conv.Real](to []To, from []From) {
	for i, x := range from[:len(to)] {
		to[i] = To(x)
	}
}
