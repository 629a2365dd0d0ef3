package train

import (
	"cmp"
	"errors"
	"slices"

	"latflow/params"
)

// State is what a checkpoint keeps, in a form for encoding/gob. Training begins with the zero State.
type State struct {
	// Stage counts the stages that are finished, and Iteration the iterations of all stages.
	Stage, Iteration int
	// Candidates is the number of the plan's terms.
	Candidates int
	// Methods are those that have changed Theta.
	Methods []Method
	// Terms are the indices of the terms that are kept, and Theta their coefficients. Nil stands for the plan's.
	Terms []int
	Theta [][]float64
	// Variance is that of the last Report, and Growth the ratio of the target's volume to the training lattice's.
	Variance, Growth float64

	Search       searchState
	LeastSquares leastSquaresState
	Descent      descentState
}

// Kept counts the pieces of work in a State, and so changes with each one.
type Kept [6]int

// Kept tells a host whether a checkpoint would hold more than an earlier one.
func (s *State) Kept() Kept {
	return Kept{s.Stage, s.Iteration, s.Search.Round, s.Search.Tally.Passes, s.LeastSquares.Tally.Passes, s.Descent.Gradients.Count}
}

// check refuses a State that the plan cannot have led to, as far as sizes and counts tell.
func (s *State) check(plan Plan) error {
	const mostGradients = 16 * params.MaxBatch // more than any iteration draws
	candidates, timeTerms := len(plan.Model.Terms), plan.Model.TimeTerms()
	if s.Candidates != 0 && s.Candidates != candidates {
		return errors.New("training began with other terms than it has now: the model that it starts from has changed")
	}
	terms := cmp.Or(len(s.Terms), candidates)
	indices := func(list []int) bool { return len(list) == 0 || slices.Min(list) >= 0 && slices.Max(list) < candidates }
	coefficients := func(theta [][]float64) bool {
		return theta == nil || len(theta) == terms && !slices.ContainsFunc(theta, func(row []float64) bool { return len(row) != timeTerms })
	}
	search, descent, parameters := &s.Search, &s.Descent, terms*timeTerms
	searchFits := indices(search.Pool) && search.Tally.fits(searchNodes, len(search.Pool)+1) && (search.Pool == nil || len(search.Tried) == candidates)
	descentFits := coefficients(descent.Begun) && descent.Gradients.fits(parameters+1) &&
		descent.Gradients.Count <= mostGradients && descent.Steps <= 2*mostTrainingSteps+timeTerms &&
		len(descent.Mean) == len(descent.Square) && (descent.Mean == nil || len(descent.Mean) == parameters)
	if min(s.Stage, descent.Idle) < 0 || !indices(s.Terms) || !coefficients(s.Theta) || !searchFits || !descentFits ||
		!s.LeastSquares.Tally.fits(fitNodes(plan.Model), terms+1) {
		return errors.New("the training state is damaged")
	}
	return nil
}
