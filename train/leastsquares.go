package train

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"latflow/luscher"
	"latflow/params"
)

type leastSquaresState struct {
	Tally tally
	// Solved is the number of lattices per node that Theta was fitted to, in the given number of iterations.
	Solved, Iterations int
	// Gain is the fraction by which the last iteration lowered the loss.
	Gain float64
}

// leastSquares minimises ∫ dt Var(residual) under p_t (see survey), which is linear in the parameters. Each
// iteration doubles the lattices at Gauss nodes in t, and solves again. It needs no gradient of the flow.
func (t *trainer) leastSquares(prober *prober) error {
	nodes, weights := luscher.Quadrature(fitNodes(t.flow.Model))
	survey := newSurvey(prober.team, t.flow.Basis, t.Path, nodes, t.Key.For("least squares"), prober.flow.Halt)
	if err := t.host.Fits(survey.bytes()); err != nil {
		return err
	}
	s := &t.state.LeastSquares
	var shared time.Duration // the part of the limit that is left to the method that follows
	if t.Method == params.GaussNewton || t.Method == params.Adam {
		shared = t.Limit / 2
	}
	t.reserve = shared
	for late := false; !late && t.wantedLattices() > s.Solved; {
		t.host.Begin(fmt.Sprintf("least squares, %d lattices per node in t", t.wantedLattices()))
		err := survey.fill(&s.Tally, t.wantedLattices(), t.tick)
		if late = errors.Is(err, errLate); err != nil && !late {
			return err
		}
		if s.Tally.lattices() == s.Solved {
			break
		}
		began := time.Now()
		t.reserve = -overtime
		if err := t.refit(linearFit{s.Tally.Nodes, nodes, weights}, prober); errors.Is(err, errLate) {
			break
		} else if err != nil {
			return err
		}
		// The next solve and its report may take twice as long, and then there may be two models to compare.
		if t.reserve = shared + 2*time.Since(began); t.Given {
			t.reserve += 4 * time.Since(began)
		}
	}
	if t.Given && t.Method == params.TrainAuto && s.Solved > 0 {
		return t.keepBetter(prober, t.beginning().Theta, max(2*Chains, reportSamples(s.Solved)), prober.usualSteps())
	}
	return nil
}

// fitNodes is the number of nodes in t. More cost lattices, and fewer would let the functions of time swing between them.
func fitNodes(m *luscher.Model) int {
	const least, spare = 8, 3
	if m.Spline { // two for each interval, so that no spline falls between the nodes
		return max(least, 2*(m.TimeTerms()-1))
	}
	return max(least, m.TimeTerms()+spare)
}

// reportSamples keeps a report to a small part of the cost of its iteration.
func reportSamples(lattices int) int {
	const latticesPerSample, least, most = 8, 8, 512
	return min(max(lattices/latticesPerSample, least), most)
}

// wantedLattices is the number per node for the next iteration, or no more than there are if none is to follow.
func (t *trainer) wantedLattices() int {
	s := &t.state.LeastSquares
	doubled := max(2*s.Solved, 2*Chains)
	if own := t.Method == params.TrainAuto || t.Method == params.LeastSquares; own && (t.Batch > 0 || t.Iterations > 0) {
		switch {
		case t.Iterations > 0 && s.Iterations >= t.Iterations:
			return 0
		case t.Batch > 0 && s.Iterations+1 == t.Iterations:
			return t.Batch
		case t.Batch > 0:
			return min(doubled, t.Batch)
		}
		return doubled
	}
	// The last doubling gained about twice as much as all further ones would. Above two
	// dimensions, each lattice costs a hundred times more, and counts as one sample all the same.
	enough := 0.01
	if t.flow.Algebra.Dims > 2 {
		enough = 0.03
	}
	// A modest gain is enough too if it hardly moves the ESS. With few lattices for each term, a gain says nothing.
	const modest, negligibleESS, latticesPerTerm = 0.1, 0.001, 4
	settled := s.Gain < enough || s.Gain < modest && s.Gain*t.state.Variance < negligibleESS
	if s.Iterations > 1 && s.Solved > latticesPerTerm*len(t.flow.Terms) && settled {
		return 0
	}
	return doubled
}

// refit sets the coefficients to the best ones for the lattices drawn so far, and reports them.
func (t *trainer) refit(fit linearFit, prober *prober) error {
	s := &t.state.LeastSquares
	lattices := s.Tally.lattices()
	const perParameter = 3 // fewer samples would fit noise, so the later terms wait
	model := t.beginning()
	if err := fit.improve(model, min(len(model.Terms), max(1, lattices*len(fit.nodes)/(perParameter*model.TimeTerms()))), t.tick); err != nil {
		return err
	}
	variance, err := prober.variance(model.Theta, t.Key.For("probe"), reportSamples(lattices), prober.usualSteps(),
		func(float64) error { return t.tick(1) })
	if errors.Is(err, errLate) { // the fit stands without its report
		t.commit(model.Theta, params.LeastSquares)
	}
	if err != nil {
		return err
	}
	before, after := t.state.Growth*fit.loss(t.flow.Model), t.state.Growth*fit.loss(model)
	const perfect = 1e-4 // a variance on the target lattice that leaves nothing to gain
	s.Solved, s.Iterations, s.Gain = lattices, s.Iterations+1, (before-after)/(before+perfect)
	t.commit(model.Theta, params.LeastSquares)
	return t.log(after, variance)
}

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

// conjugateGradients solves A x = b, given y ← A x and an approximate x ← A⁻¹ x. It overwrites b.
func conjugateGradients(multiply func(y, x []float64), precondition func(x []float64), b []float64, pause pause) ([]float64, error) {
	const most, tolerance = 200, 1e-14
	x, image, z := make([]float64, len(b)), make([]float64, len(b)), slices.Clone(b)
	precondition(z)
	direction, norm := slices.Clone(z), floats.Dot(b, z)
	for i, goal := 0, tolerance*norm; i < most && norm > goal; i++ {
		if err := pause(1); err != nil {
			return nil, err
		}
		multiply(image, direction)
		step := norm / floats.Dot(direction, image)
		floats.AddScaled(x, step, direction)
		floats.AddScaled(b, -step, image)
		copy(z, b)
		precondition(z)
		previous := norm
		norm = floats.Dot(b, z)
		floats.AddScaledTo(direction, z, norm/previous, direction)
	}
	return x, nil
}
