package train

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/luscher"
)

// A selection is a stepwise regression of S_1 - S_0 on the features of a pool of terms, at each node
// by itself. It weighs what a term takes off the loss against what it adds to the flow's cost.
type selection struct {
	tariff  *luscher.Tariff
	weights []float64
	// swept is, for each node, the matrix of correlations after the sweep operator has acted on the
	// terms that are taken. Their entries in the last column are then the regression's coefficients;
	// the others' are their covariance with the residual, and the last is its variance.
	swept [][][]float64
	// scale is the deviation of each feature at each node.
	scale    [][]float64
	taken    []bool
	count    int
	lattices int
}

func newSelection(covariances []covariance, weights []float64, tariff *luscher.Tariff) *selection {
	n := len(covariances[0].Sum)
	s := &selection{tariff: tariff, weights: weights, taken: make([]bool, n-1), lattices: covariances[0].Count}
	for _, c := range covariances {
		matrix := c.leading(n)
		const rounding = 1e-12 // so that a constant feature stays near 0
		floor, scale := varianceFloor(matrix, rounding), make([]float64, n)
		for i := range scale {
			scale[i] = math.Sqrt(matrix.At(i, i) + floor)
		}
		scale[n-1] = 1
		rows := slices.Collect(slices.Chunk(matrix.RawSymmetric().Data, n))
		for i, row := range rows {
			floats.Div(row, scale)
			floats.Scale(1/scale[i], row)
			row[i] += selectionRidge
		}
		s.swept, s.scale = append(s.swept, rows), append(s.scale, scale)
	}
	return s
}

// selectionRidge keeps the pivots of dependent terms from 0. A term is independent if its pivot is many times that.
const selectionRidge, independence = 1e-9, 300

// flip takes a term, or drops it if it is taken.
func (s *selection) flip(k int) {
	sign := 1
	if s.taken[k] {
		sign = -1
	}
	s.taken[k], s.count = !s.taken[k], s.count+sign
	s.tariff.Take(k, sign)
	for _, a := range s.swept {
		pivot := a[k][k]
		for i, row := range a {
			if i != k {
				factor := row[k] / pivot
				floats.AddScaled(row, -factor, a[k])
				row[k] = float64(sign) * factor
			}
		}
		floats.Scale(float64(sign)/pivot, a[k])
		a[k][k] = -1 / pivot
	}
}

// worth is by how much a term lowers the loss, given the others that are taken, per unit of its cost.
// It is negative for a term that depends linearly on them.
func (s *selection) worth(k int) float64 {
	// Each term also takes a place among those that may be kept, at the price of this many products.
	const place = 5
	const discount = 100 // keeps an order among the terms that gain no more than by chance
	last := len(s.taken)
	gain, chance, independent := 0.0, 0.0, s.taken[k]
	for n, a := range s.swept {
		gain += s.weights[n] * a[k][last] * a[k][last] / math.Abs(a[k][k])
		chance += s.weights[n] * a[last][last] / float64(s.lattices-s.count) // what a useless term gains
		independent = independent || a[k][k] > independence*selectionRidge
	}
	if !independent {
		return -1
	}
	return max(gain-chance, gain/discount) / (s.tariff.Margin(k, s.taken[k]) + place)
}

// ranked lists the terms that are taken, or the others, from the worthiest down. Dependent ones are left out.
func (s *selection) ranked(taken bool) (terms []int) {
	worth := make([]float64, len(s.taken))
	for k := range worth {
		if s.taken[k] == taken {
			if worth[k] = s.worth(k); worth[k] >= 0 {
				terms = append(terms, k)
			}
		}
	}
	slices.SortStableFunc(terms, func(i, j int) int { return cmp.Compare(worth[j], worth[i]) })
	return terms
}

// choose takes up to count terms. Some are only useful together, and early choices
// may be made redundant by later ones; so it takes too many, drops the worst, and repeats that.
func (s *selection) choose(count int, pause pause) error {
	const cycles, leastSurplus = 4, 2
	for cycle := range cycles {
		surplus := leastSurplus + count/(1<<cycle) // halved in each cycle
		for s.count < min(count+surplus, s.lattices/2) {
			others := s.ranked(false)
			if len(others) == 0 {
				break
			}
			s.flip(others[0])
			if err := pause(1); err != nil {
				return err
			}
		}
		for s.count > count {
			taken := s.ranked(true)
			if len(taken) == 0 {
				return errNotFinite
			}
			s.flip(taken[len(taken)-1])
			if err := pause(1); err != nil {
				return err
			}
		}
	}
	return nil
}

// coefficient is that of a term that is taken, at a node.
func (s *selection) coefficient(node, k int) float64 {
	return -s.swept[node][k][len(s.taken)] / s.scale[node][k]
}
