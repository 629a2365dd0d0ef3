package tempering

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"latflow/sampler"
)

// A survey is a pilot's traces at each of some weights, and the flow's coefficients at each, if it has one.
type survey struct {
	weights []float64
	traces  [][]trace
	flow    [][]float64
}

// windows lists the means of the traces' columns over all runs of some successive steps.
func windows(traces []trace, length int) (means [][]float64) {
	for _, t := range traces {
		for start := 0; start+length <= len(t); start++ {
			mean := make([]float64, len(t[0]))
			for _, row := range t[start:][:length] {
				floats.AddScaled(mean, 1/float64(length), row)
			}
			means = append(means, mean)
		}
	}
	return means
}

// fitFlow finds, at each node, the coefficients that leave the work the least variance. That is linear least squares.
func fitFlow(traces [][]trace) (flow [][]float64) {
	// A switch averages out the work of single steps, so the fit looks at means over this many.
	const window = 4
	// Terms that differ by less than this part are taken for the same.
	const alike = 1e-4
	for _, atNode := range traces {
		rows := windows(atNode, window)
		columns := mat.NewDense(len(rows), len(rows[0]), nil)
		for i, row := range rows {
			columns.SetRow(i, row)
		}
		var covariance mat.SymDense
		stat.CovarianceMatrix(&covariance, columns, nil)
		terms := len(rows[0]) - 1
		normal, target, theta := mat.NewSymDense(terms, nil), mat.NewVecDense(terms, nil), mat.NewVecDense(terms, nil)
		normal.CopySym(covariance.SliceSym(1, 1+terms))
		for i := range terms {
			normal.SetSym(i, i, (1+alike)*normal.At(i, i)+math.SmallestNonzeroFloat32)
			target.SetVec(i, -covariance.At(0, 1+i))
		}
		var cholesky mat.Cholesky
		if cholesky.Factorize(normal) {
			_ = cholesky.SolveVecTo(theta, target) // a poor condition only reflects the terms' sizes
		}
		flow = append(flow, theta.RawVector().Data)
	}
	return flow
}

// path is that of switches with some local steps. Beyond the length of a trace, the variance of the work falls like 1/steps at best.
func (s survey) path(steps int) path {
	p, window := path{Nodes: s.weights}, min(steps+1, traceSteps)
	for node, traces := range s.traces {
		var work []float64
		for _, mean := range windows(traces, window) {
			if s.flow != nil {
				mean[0] += floats.Dot(s.flow[node], mean[1:])
			}
			work = append(work, mean[0])
		}
		p.Spread = append(p.Spread, math.Sqrt(stat.Variance(work, nil)*float64(window)/float64(steps+1)))
	}
	for term := 0; s.flow != nil && term < len(s.flow[0]); term++ {
		var values sampler.Numbers
		for _, theta := range s.flow {
			values = append(values, theta[term])
		}
		p.Flow = append(p.Flow, values)
	}
	return p
}
