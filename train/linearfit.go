package train

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"latflow/luscher"
)

// A linearFit is the loss of least squares, as a quadrature over the covariances of the features at some nodes.
type linearFit struct {
	covariances    []covariance
	nodes, weights []float64
}

// residual returns the factors of the features in the residual at a node.
func (f linearFit) residual(m *luscher.Model, node int) []float64 {
	x := make([]float64, len(m.Terms)+1)
	m.Coefficients(f.nodes[node], x)
	x[len(m.Terms)] = 1
	return x
}

func (f linearFit) loss(m *luscher.Model) (sum float64) {
	for n, weight := range f.weights {
		x := f.residual(m, n)
		sum += weight * floats.Dot(x, f.covariances[n].with(x))
	}
	return sum
}

// timeMoment is ∫ t^power p_k p_l dt over a model's functions of time.
func timeMoment(m *luscher.Model, nodes, weights []float64, power float64) *mat.SymDense {
	p, moment := mat.NewVecDense(m.TimeTerms(), nil), mat.NewSymDense(m.TimeTerms(), nil)
	for n, t := range nodes {
		m.TimeBasis(t, p.RawVector().Data)
		moment.SymRankOne(moment, weights[n]*math.Pow(t, power), p)
	}
	return moment
}

// localised returns the combinations of a model's functions of time, one in each column, that are
// orthonormal and diagonalise t. Each is a bump about one time.
func (f linearFit) localised(m *luscher.Model) (*mat.Dense, error) {
	var inverseRoot mat.SymDense
	if err := inverseRoot.PowPSD(timeMoment(m, f.nodes, f.weights, 0), -0.5); err != nil {
		return nil, err
	}
	var t, vectors, bumps mat.Dense
	t.Product(&inverseRoot, timeMoment(m, f.nodes, f.weights, 1), &inverseRoot)
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(m.TimeTerms(), t.RawMatrix().Data), true) {
		return nil, errNotFinite
	}
	eigen.VectorsTo(&vectors)
	bumps.Mul(&inverseRoot, &vectors)
	return &bumps, nil
}

// improve minimises the loss over the coefficients of a model's first terms. The normal matrix is
// Σ_n w_n (φ_n φ_nᵀ) ⊗ C_n, with φ_n the functions of time at node n. For localised functions and a
// covariance C that is smooth in t, it is nearly block diagonal, with one block for each function.
// Those precondition conjugate gradients, so the whole matrix is never formed.
func (f linearFit) improve(m *luscher.Model, terms int, pause pause) error {
	bumps, err := f.localised(m)
	if err != nil {
		return err
	}
	const ridge = 1e-8 // a larger one biases the fit, and a smaller lets dependent terms grow large
	k := m.TimeTerms()
	// A vector holds the coefficients of all terms for the first bump, then for the second, and so on.
	block := func(x []float64, bump int) []float64 { return x[bump*terms:][:terms] }
	phi, c, b := make([][]float64, len(f.nodes)), make([]*mat.SymDense, len(f.nodes)), make([]float64, k*terms)
	for n, t := range f.nodes {
		p, values := mat.NewVecDense(k, nil), mat.NewVecDense(k, nil)
		m.TimeBasis(t, p.RawVector().Data)
		values.MulVec(bumps.T(), p)
		phi[n], c[n] = values.RawVector().Data, f.covariances[n].leading(terms)
		addRidge(c[n], ridge)
		slope := f.covariances[n].with(f.residual(m, n))[:terms]
		for bump, value := range phi[n] {
			floats.AddScaled(block(b, bump), -f.weights[n]*value, slope)
		}
	}
	roots := make([]root, k)
	for bump := range roots {
		sum := make([]float64, terms*terms)
		for n := range c {
			floats.AddScaled(sum, f.weights[n]*phi[n][bump]*phi[n][bump], c[n].RawSymmetric().Data)
		}
		if roots[bump], err = newRoot(mat.NewSymDense(terms, sum)); err != nil {
			return err
		}
		if err := pause(1); err != nil {
			return err
		}
	}
	multiply := func(y, x []float64) {
		clear(y)
		at, image := mat.NewVecDense(terms, nil), mat.NewVecDense(terms, nil)
		for n := range c {
			at.Zero()
			for bump, value := range phi[n] {
				floats.AddScaled(at.RawVector().Data, value, block(x, bump))
			}
			image.MulVec(c[n], at)
			for bump, value := range phi[n] {
				floats.AddScaled(block(y, bump), f.weights[n]*value, image.RawVector().Data)
			}
		}
	}
	precondition := func(x []float64) {
		for bump, r := range roots {
			r.solve(block(x, bump))
		}
	}
	x, err := conjugateGradients(multiply, precondition, b, pause)
	if err != nil {
		return err
	}
	var change mat.Dense
	change.Mul(mat.NewDense(k, terms, x).T(), bumps.T())
	for i := range terms {
		floats.Add(m.Theta[i], change.RawRowView(i))
	}
	return nil
}
