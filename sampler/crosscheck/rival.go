package crosscheck

import (
	"encoding/json"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"latflow/measure/stats"
	"latflow/sampler"
)

// A rival is one chain from another start than a run's. It goes on until it has joined the run's distribution,
// or has used up its steps: it is then in another phase or sector, and the run's results may depend on its start.
type rival struct {
	*sampler.Local
	// levels are the run's estimates of some of the observables.
	levels map[string]stats.Estimate
	budget int
	trace  map[string]sampler.Numbers
}

const (
	// leastRivalSteps keeps a chain that only passes through the run's values from counting as joined.
	leastRivalSteps = 16
	// joinedWithin is the number of errors by which the second half of a rival's steps may differ from the run.
	// The test is repeated at each step, so a chain in the run's distribution soon passes it.
	joinedWithin = 3
)

// Advance takes a step unless the rival has joined or given up, and reports whether it has.
func (r *rival) Advance() (done bool) {
	warm, _ := r.Warm() // only a start from a file can fail
	if warm && !r.over() {
		rows, _ := r.Next(1)
		for i, name := range r.Columns().Names {
			if _, watched := r.levels[name]; watched {
				r.trace[name] = append(r.trace[name], rows[0][i])
			}
		}
	}
	return warm && r.over()
}

func (r *rival) over() bool {
	if r.Steps() < leastRivalSteps {
		return false
	}
	name, _ := r.apart()
	return name == "" || r.Steps() >= r.budget
}

// apart returns an observable in which the rival differs from the run, with the rival's mean, or "" if it has joined.
func (r *rival) apart() (name string, mean float64) {
	for _, name := range slices.DeleteFunc(r.Columns().Names, func(name string) bool { return r.trace[name] == nil }) {
		level, recent := r.levels[name], r.trace[name][r.Steps()/2:]
		noise := level.Spread * math.Sqrt(min(1, 2*max(level.Tau, 0.5)/float64(len(recent))))
		if mean := stat.Mean(recent, nil); math.Abs(mean-level.Mean) > joinedWithin*math.Hypot(noise, level.Error) {
			return name, mean
		}
	}
	return "", 0
}

type rivalState struct {
	Chain *sampler.Local
	Trace *map[string]sampler.Numbers
}

// MarshalJSON saves the state.
func (r *rival) MarshalJSON() ([]byte, error) { return json.Marshal(rivalState{r.Local, &r.trace}) }

// UnmarshalJSON restores the state.
func (r *rival) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &rivalState{r.Local, &r.trace})
}
