package train

import (
	"errors"
	"math"
	"strconv"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"latflow/action"
	"latflow/action/program"
	"latflow/fields"
	"latflow/integrator"
	"latflow/luscher"
)

// Chains is the number of Markov chains that feed least squares. It is fixed, so that
// the model does not depend on the number of ranks and threads.
const Chains = 32

// settlingSteps separate the nodes in t, through which the chains are cooled in turn.
const settlingSteps = 12

// LeastSquares minimises ∫ dt Var(Σ c_i(t) F_i + S) under p_t (see featureSource), which is linear in
// the parameters. Each iteration adds as many lattices as there were before, at Gauss nodes in t,
// and solves again. It needs no gradient of the flow.
type LeastSquares struct {
	State LeastSquaresState

	flow           *luscher.Flow
	team           *action.Team
	sources        []*featureSource
	prober         *prober
	key            fields.Key
	growth         float64 // from the training volume to the target's
	nodes, weights []float64
}

// LeastSquaresState is what a checkpoint keeps.
type LeastSquaresState struct {
	Iteration int
	Nodes     []covariance
	// Gain is the fraction by which the last iteration lowered the loss.
	Gain float64
	// Theta is the flow's own.
	Theta [][]float64
}

// NewLeastSquares sets up the training of a flow on a team with room for Chains samples.
// Reports are scaled to the given volume.
func NewLeastSquares(team *action.Team, flow *luscher.Flow, target action.Gauge, volume int, key fields.Key) *LeastSquares {
	lattice, nodes := team.Members[0].Lattice(), max(8, flow.TimeTerms()+3)
	t := &LeastSquares{flow: flow, team: team, key: key, prober: newProber(team, flow, target, integrator.RK4()),
		growth: float64(volume) / float64(lattice.Volume()), nodes: make([]float64, nodes), weights: make([]float64, nodes)}
	t.State = LeastSquaresState{Nodes: make([]covariance, nodes), Theta: flow.Theta}
	quad.Legendre{}.FixedLocations(t.nodes, t.weights, 0, 1)
	if t.nodes[0] > t.nodes[1] { // the weights are symmetric
		for i := range t.nodes {
			t.nodes[i] = 1 - t.nodes[i]
		}
	}
	derivatives := program.Derivatives(lattice.Dims, team.Members[0].Group(), flow.Basis.Terms)
	for _, space := range team.Members {
		t.sources = append(t.sources, newFeatureSource(space, flow, derivatives, target))
	}
	return t
}

// Lattices is the number of lattices drawn so far at each node.
func (t *LeastSquares) Lattices() int { return t.State.Nodes[0].Count }

// Converged reports whether more lattices would gain little. The last doubling
// of their number gained about twice as much as all further ones would.
func (t *LeastSquares) Converged() bool {
	return t.State.Iteration > 1 && t.Lattices() > 4*len(t.flow.Terms) && t.State.Gain < 0.004
}

// Draw adds about the given number of lattices at each node. It calls the collective function
// proceed with the fraction done; if that is false, it drops them, and returns false too.
func (t *LeastSquares) Draw(lattices int, proceed func(fraction float64) bool) bool {
	const block = 8 // rounds per update of the covariance
	rounds := (lattices + Chains - 1) / Chains
	key, step := t.key.For("chains "+strconv.Itoa(t.State.Iteration)), 0
	draw := func(m, ahead int) fields.Draw {
		return fields.Draw{Key: key, Step: step + ahead, FirstChain: t.team.First(m)}
	}
	t.team.Each(Chains, func(m int) { t.team.Members[m].Hot(t.sources[m].U, draw(m, 0)) })
	nodes := make([]covariance, len(t.nodes))
	for n, time := range t.nodes {
		nodes[n] = t.State.Nodes[n].clone()
		t.team.Each(Chains, func(m int) {
			for i := range settlingSteps {
				t.sources[m].advance(time, draw(m, 1+i), i < settlingSteps/2)
			}
		})
		step += settlingSteps
		var rows [][]float64
		for round := range rounds {
			step++
			rows = append(rows, t.team.Collect(Chains, len(t.flow.Terms)+1, func(m int, rows [][]float64) {
				t.sources[m].advance(time, draw(m, 0), false)
				t.sources[m].measure(time, rows)
			})...)
			if len(rows) == block*Chains || round == rounds-1 {
				nodes[n].add(rows)
				rows = nil
			}
			if !proceed(float64(n*rounds+round+1) / float64(len(nodes)*rounds)) {
				return false
			}
		}
	}
	t.State.Nodes = nodes
	t.State.Iteration++
	return true
}

// loss is the variance of the residual on the training lattice, integrated over t.
func (t *LeastSquares) loss() (sum float64) {
	p, x := make([]float64, t.flow.TimeTerms()), make([]float64, len(t.flow.Terms)+1)
	for n, time := range t.nodes {
		t.flow.TimeBasis(time, p)
		clear(x)
		for i, theta := range t.flow.Theta {
			for k := range p {
				x[i] += theta[k] * p[k]
			}
		}
		x[len(x)-1] = 1
		sum += t.weights[n] * t.State.Nodes[n].variance(x)
	}
	return sum
}

// Solve sets the flow's parameters to the best ones for the lattices drawn so far.
func (t *LeastSquares) Solve() error {
	terms, degree := len(t.flow.Terms), t.flow.TimeTerms()
	size := terms * degree
	a, b, p := mat.NewSymDense(size, nil), mat.NewVecDense(size, nil), make([]float64, degree)
	data := a.RawSymmetric().Data
	for n, time := range t.nodes {
		t.flow.TimeBasis(time, p)
		for i := range terms {
			for j := i; j <= terms; j++ {
				c := t.weights[n] * t.State.Nodes[n].at(i, j)
				for k := range degree {
					if j == terms {
						b.SetVec(i*degree+k, b.AtVec(i*degree+k)-c*p[k])
						continue
					}
					for l := range degree {
						data[(i*degree+k)*size+j*degree+l] += c * p[k] * p[l]
					}
				}
			}
		}
	}
	// Terms are linearly dependent by Cayley-Hamilton, and some are constant for small groups.
	// The ridge picks small coefficients among the equivalent ones.
	const ridge = 1e-8
	floor := 1e-6*mat.Trace(a)/float64(size) + math.SmallestNonzeroFloat64
	for i := range size {
		data[i*size+i] += ridge * (data[i*size+i] + floor)
	}
	var factors mat.Cholesky
	var theta mat.VecDense
	var condition mat.Condition
	if !factors.Factorize(a) {
		return errors.New("least squares failed: the features of the training lattices are not finite")
	}
	if err := factors.SolveVecTo(&theta, b); err != nil && !errors.As(err, &condition) {
		return err
	}
	before := t.loss()
	for i := range terms {
		copy(t.flow.Theta[i], theta.RawVector().Data[i*degree:])
	}
	// Below a variance of 1e-4 on the target lattice there is nothing left to gain.
	t.State.Gain = (before - t.loss()) / (before + 1e-4/t.growth)
	return nil
}

// Report measures the flow on fresh samples, at a small part of the cost of the iteration. Collective.
func (t *LeastSquares) Report() Report {
	const steps = 4
	_, variance := moments(t.prober.logWeights(t.key.For("probe"), min(t.Lattices()/8, 512), steps))
	return Report{t.State.Iteration, t.growth * t.loss(), t.growth * variance, math.Exp(-t.growth * variance)}
}
