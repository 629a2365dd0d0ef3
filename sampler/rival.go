package sampler

import (
	"encoding/json"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"latflow/measure/stats"
)

// A Rival is one chain from another start than a run's. It goes on until it has joined the run's distribution,
// or has used up its steps: it is then in another phase or sector, and the run's results may depend on its start.
type Rival struct {
	*Local
	// Levels are the run's estimates of some of the observables.
	Levels map[string]stats.Estimate
	Budget int
	trace  map[string]numbers
}

const (
	// leastRivalSteps keeps a chain that only passes through the run's values from counting as joined.
	leastRivalSteps = 16
	// joinedWithin is the number of errors by which the second half of a rival's steps may differ from the run.
	// The test is repeated at each step, so a chain in the run's distribution soon passes it.
	joinedWithin = 3
)

// NewRival takes a sampler of one chain that discards no steps.
func NewRival(chain *Local, levels map[string]stats.Estimate, budget int) *Rival {
	return &Rival{chain, levels, budget, map[string]numbers{}}
}

// Warm takes a step unless the rival has joined or given up, and reports whether it has.
func (r *Rival) Warm() (done bool) {
	if r.Local.Warm() && !r.over() {
		row := r.Next(1)[0]
		for i, name := range r.names {
			if _, watched := r.Levels[name]; watched {
				r.trace[name] = append(r.trace[name], row[firstObservable+i])
			}
		}
	}
	return r.over()
}

func (r *Rival) over() bool {
	if r.state.Stage != sampling || r.Steps() < leastRivalSteps {
		return false
	}
	name, _ := r.Apart()
	return name == "" || r.Steps() >= r.Budget
}

// Apart returns an observable in which the rival differs from the run, with the rival's mean, or "" if it has joined.
func (r *Rival) Apart() (name string, mean float64) {
	for _, name := range slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return r.trace[name] == nil }) {
		level, recent := r.Levels[name], r.trace[name][r.Steps()/2:]
		noise := level.Spread * math.Sqrt(min(1, 2*max(level.Tau, 0.5)/float64(len(recent))))
		if mean := stat.Mean(recent, nil); math.Abs(mean-level.Mean) > joinedWithin*math.Hypot(noise, level.Error) {
			return name, mean
		}
	}
	return "", 0
}

type rivalState struct {
	Chain *Local
	Trace *map[string]numbers
}

// MarshalJSON saves the state.
func (r *Rival) MarshalJSON() ([]byte, error) { return json.Marshal(rivalState{r.Local, &r.trace}) }

// UnmarshalJSON restores the state.
func (r *Rival) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &rivalState{r.Local, &r.trace})
}
