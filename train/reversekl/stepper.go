package reversekl

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"latflow/coupling"
	"latflow/decomp"
	"latflow/internal/kernel/conv"
)

const (
	beta1, beta2, epsilon = 0.9, 0.99, 1e-8 // Adam's
	longestAxis           = 256             // that gets a basis, whose cost is cubic
	renewal               = 32              // steps between two bases
	memory                = 0.5             // the share of a Gram matrix that outlasts a basis
)

// A stepper takes the steps of Adam in other bases (SOAP, arXiv:2409.11321). Along each axis of an array of
// parameters, the basis diagonalises a running mean of the gradient's Gram matrix.
type stepper struct {
	conv.Kernels[float32]
	shares [][]*tensor // by thread
}

// A tensor is one array of parameters.
type tensor struct {
	coupling.Tensor
	first          int       // of its moments, which lie together
	gain           float64   // multiplies the learning rate
	work           []float64 // its gradient, and then its step
	axes           []*axis   // those that have a basis
	grams          []square
	bases, inverse []square
}

// layers calls visit with each layer's part of work, and of a vector that is laid out like the parameters.
func (t *tensor) layers(all []float64, visit func(work, part []float64)) {
	size := len(t.work) / t.Extents[0]
	for layer := range t.Extents[0] {
		visit(t.work[layer*size:][:size], all[t.Offset+layer*t.Stride:][:size])
	}
}

type square = conv.Weights[float32]

// An axis lays out a tensor as the field of a convolution, whose channels run along it. Tensors of one thread share it.
type axis struct {
	places  []int32
	in, out conv.Matrix[float32]
	product conv.Product
	pairs   []conv.Pair
	noBias  []float32
}

func newAxis(size, extent, stride int) *axis {
	rows := decomp.CeilDiv(size/extent, conv.Width*conv.Block) * conv.Block
	a := &axis{in: conv.NewField[float32](rows, extent), out: conv.NewField[float32](rows, extent), noBias: make([]float32, conv.Pad(extent))}
	for i := range size {
		other := i/(stride*extent)*stride + i%stride
		a.places = append(a.places, int32(other/conv.Width*a.in.Stride+i/stride%extent*conv.Width+other%conv.Width))
	}
	for r := range int32(rows) {
		a.product.To, a.pairs = append(a.product.To, r), append(a.pairs, conv.Pair{To: r, From: r})
	}
	a.product.Slots, a.product.From = []int32{0}, a.product.To
	return a
}

func newStepper(m *coupling.Model, s *state, threads int, kernels conv.Kernels[float32]) *stepper {
	steps, r, axes := &stepper{kernels, make([][]*tensor, threads)}, recipeOf(m), map[[4]int]*axis{}
	var all []*tensor
	first, entries := 0, 0
	for _, shape := range m.Tensors() {
		size, thread := 1, first*threads/len(m.Parameters)
		for _, extent := range shape.Extents {
			size *= extent
		}
		t, stride := &tensor{Tensor: shape, first: first, gain: r.gain(shape), work: make([]float64, size)}, size
		for _, extent := range r.rotated(shape) {
			if stride /= extent; extent > 1 && extent <= longestAxis {
				key := [4]int{thread, size, extent, stride}
				if axes[key] == nil {
					axes[key] = newAxis(size, extent, stride)
				}
				t.axes, t.inverse = append(t.axes, axes[key]), append(t.inverse, conv.NewWeights[float32](1, extent, extent))
				entries += conv.Pad(extent) * conv.Pad(extent)
			}
		}
		all, steps.shares[thread], first = append(all, t), append(steps.shares[thread], t), first+size
	}
	fresh := len(s.Bases) != entries || len(s.Grams) != entries
	if fresh {
		s.Grams, s.Bases, s.Updates = make([]float32, entries), make([]float32, entries), 0
		clear(s.Mean)
		clear(s.Square)
	}
	grams, bases := s.Grams, s.Bases
	for _, t := range all {
		for k, inverse := range t.inverse {
			n, size := inverse.In, len(inverse.Data)
			t.grams, t.bases = append(t.grams, square{Data: grams[:size], In: n, Out: n}), append(t.bases, square{Data: bases[:size], In: n, Out: n})
			if grams, bases = grams[size:], bases[size:]; fresh {
				set(t.bases[k], mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
			}
			set(inverse, dense(t.bases[k]).T())
		}
	}
	return steps
}

func dense(w square) *mat.Dense {
	m := mat.NewDense(w.In, w.Out, nil)
	m.Apply(func(i, j int, _ float64) float64 { return float64(w.Data[i*conv.Pad(w.Out)+j]) }, m)
	return m
}

func set(w square, m mat.Matrix) {
	for i := range w.In {
		for j := range w.Out {
			w.Data[i*conv.Pad(w.Out)+j] = float32(m.At(i, j))
		}
	}
}

// transform multiplies a tensor's values by a matrix along each axis. If the matrices are orthogonal, it can add to the Gram matrices.
func (p *stepper) transform(t *tensor, values []float64, matrices, grams []square) {
	for k, a := range t.axes {
		if in := a.in.Data; k == 0 {
			for i, place := range a.places {
				in[place] = float32(values[i])
			}
		} else {
			from, places := t.axes[k-1].out.Data, t.axes[k-1].places[:len(a.places)]
			for i, place := range a.places {
				in[place] = from[places[i]]
			}
		}
		if grams != nil {
			p.Outer(grams[k], 0, a.in, a.in, a.pairs)
		}
		if p.Convolve(a.out, a.in, matrices[k], a.noBias, &a.product); k == len(t.axes)-1 {
			for i, place := range a.places {
				values[i] = float64(a.out.Data[place])
			}
		}
	}
}

// refresh renews a tensor's bases, and takes Adam's moments along.
func (p *stepper) refresh(t *tensor, mean, variance []float64) {
	var changes, shares []square
	for k, gram := range t.grams {
		var eigen mat.EigenSym
		var basis, change mat.Dense
		n := gram.In
		if !eigen.Factorize(mat.NewSymDense(n, dense(gram).RawMatrix().Data), true) {
			basis.CloneFrom(dense(t.bases[k]))
		} else {
			eigen.VectorsTo(&basis)
		}
		changes, shares = append(changes, conv.NewWeights[float32](1, n, n)), append(shares, conv.NewWeights[float32](1, n, n))
		change.Mul(dense(t.inverse[k]), &basis)
		set(changes[k], &change)
		set(t.bases[k], &basis)
		set(t.inverse[k], basis.T())
		for i, x := range changes[k].Data {
			shares[k].Data[i] = x * x
			gram.Data[i] *= memory
		}
	}
	p.transform(t, mean, changes, nil)
	p.transform(t, variance, shares, nil)
}

// step moves the parameters against a gradient.
func (p *stepper) step(s *state, gradient []float64, rate float64) {
	rate /= 1 - math.Pow(beta1, float64(s.Updates))
	unbias := 1 / (1 - math.Pow(beta2, float64(s.Updates)))
	due := s.Updates%renewal == 0 || s.Updates < renewal && s.Updates&(s.Updates-1) == 0 // at first, at powers of two
	var group sync.WaitGroup
	for _, share := range p.shares {
		group.Go(func() {
			for _, t := range share {
				mean, variance := s.Mean[t.first:][:len(t.work)], s.Square[t.first:][:len(t.work)]
				t.layers(gradient, func(work, part []float64) { copy(work, part) })
				p.transform(t, t.work, t.bases, t.grams)
				for i, g := range t.work {
					mean[i] += (1 - beta1) * (g - mean[i])
					variance[i] += (1 - beta2) * (g*g - variance[i])
					t.work[i] = mean[i] / (math.Sqrt(unbias*variance[i]) + epsilon)
				}
				p.transform(t, t.work, t.inverse, nil)
				t.layers(s.Parameters, func(work, part []float64) { floats.AddScaled(part, -rate*t.gain, work) })
				if due {
					p.refresh(t, mean, variance)
				}
			}
		})
	}
	group.Wait()
}
