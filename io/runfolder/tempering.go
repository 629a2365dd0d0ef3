package runfolder

import (
	"fmt"

	"latflow/internal/phrase"
)

// Tempering describes a run's replicas.
type Tempering struct {
	Replicas    int  `json:"replicas"`
	Defect      int  `json:"defect"`
	DefectCount int  `json:"defect_count"`
	SwitchSteps int  `json:"switch_steps"`
	Rounds      int  `json:"rounds"`
	Flow        bool `json:"flow"`
	// Weights holds the c of each replica.
	Weights []float64 `json:"weights"`

	// The analysis adds the rest: the acceptance of each pair of replicas, the walkers' trips from
	// the periodic replica to the last and back, and the changes of Q along each walker's own path.
	Acceptance []float64 `json:"acceptance"`
	RoundTrips int       `json:"round_trips"`
	QChanges   int       `json:"q_changes"`
}

func (t *Tempering) String() string {
	swaps := "switches of " + phrase.Count(t.SwitchSteps, "step")
	switch {
	case t.SwitchSteps == 0 && t.Flow:
		swaps = "swaps with a flow"
	case t.SwitchSteps == 0:
		swaps = "plain swaps"
	case t.Flow:
		swaps += " with a flow"
	}
	return fmt.Sprintf("%d replicas, %s of side %d, and %s of %s", t.Replicas, phrase.Count(t.DefectCount, "defect"), t.Defect, phrase.Count(t.Rounds, "round"), swaps)
}
