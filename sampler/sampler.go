// Package sampler draws Markov chains of configurations: by independence Metropolis
// on a flow's proposals, and by HMC, heatbath and local Metropolis updates. It also
// anneals configurations from one coupling to another, with weights.
//
// A sampler's methods are collective, and give all ranks the same results. Those
// depend on the job alone, not on ranks, threads or interruptions.
package sampler

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"latflow/action"
)

// The first columns of a row of the history.
const (
	Index = iota
	Chain
	Accepted
	firstObservable
)

func columns(observables []string) []string {
	return append([]string{"index", "chain", "accepted"}, observables...)
}

// weightedColumns adds log w, and then the observables of a second configuration under a prefix.
func weightedColumns(observables []string, prefix string) []string {
	names := append(columns(observables), "log_weight")
	for _, name := range observables {
		names = append(names, prefix+name)
	}
	return names
}

// newConfigurations returns a field for each member of a team.
func newConfigurations(team *action.Team) (U []action.Field) {
	for _, space := range team.Members {
		U = append(U, space.NewConfiguration())
	}
	return U
}

// A Sampler gives the steps of its chains.
type Sampler interface {
	// Columns names the entries of a row.
	Columns() []string
	// Warm does a little of the tuning and thermalisation, and reports whether those are over.
	Warm() (done bool)
	// Warmup says what Warm has found so far.
	Warmup() Warmup
	// Next returns at most limit further rows, which the next call may overwrite. Only Anneal may return none.
	Next(limit int) [][]float64
	// Visit shows the configurations of some of the rows that Next has just returned, in the order
	// of their indices. It calls visit on the ranks that hold them, for several members at once.
	Visit(indices []int, visit func(member int, U action.Field, held []Held))
	// VisitDrawn is Visit for the configurations that those steps drew, which for a flow are
	// its proposals. It must come before Visit.
	VisitDrawn(indices []int, visit func(member int, U action.Field, held []Held))

	// Marshal and Unmarshal save and restore the state, apart from the fields of Chains.
	json.Marshaler
	json.Unmarshaler
	// Chains returns the number of configurations in the state, and each member's field of them.
	Chains() (int, []action.Field)
}

// Held says which sample of a batch is the configuration of a row.
type Held struct{ Index, Sample int }

// A Warmup is the outcome of tuning and thermalisation.
type Warmup struct {
	// Discarded counts the steps that each chain has dropped.
	Discarded int
	// NextCheck is the count at which an automatic thermalisation may next end, or 0 if that is unknown.
	NextCheck int
	// Checked says that the transient was seen to end within them.
	Checked bool
	// Setting is the tuned parameter of a local update.
	Setting float64
}

// Automatic leaves the number of discarded steps to the sampler.
const Automatic = -1

// visitHeld calls visit for the members that hold some of the given samples.
func visitHeld(team *action.Team, U []action.Field, indices []int, sample func(index int) int, visit func(int, action.Field, []Held)) {
	held := make([][]Held, len(team.Members))
	for _, index := range indices {
		if member, place, here := team.Holder(sample(index)); here {
			held[member] = append(held[member], Held{index, place})
		}
	}
	team.Each(team.Size(), func(m int) {
		if held[m] != nil {
			visit(m, U[m], held[m])
		}
	})
}

// origin identifies a configuration by its observables, in so few digits that all kernels agree on them.
func origin(observables []float64) string { return fmt.Sprintf("%.6g", observables) }

// numbers are float64 values that JSON keeps bit for bit, NaN included.
type numbers []float64

func (n numbers) MarshalJSON() ([]byte, error) {
	bytes, err := binary.Append(nil, binary.LittleEndian, []float64(n))
	if err != nil {
		return nil, err
	}
	return json.Marshal(bytes)
}

func (n *numbers) UnmarshalJSON(text []byte) error {
	var bytes []byte
	if err := json.Unmarshal(text, &bytes); err != nil {
		return err
	}
	*n = make(numbers, len(bytes)/8)
	_, err := binary.Decode(bytes, binary.LittleEndian, []float64(*n))
	return err
}
