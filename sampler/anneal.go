package sampler

import (
	"encoding/json"
	"slices"
	"strconv"

	"latflow/action"
	"latflow/fields"
	"latflow/measure"
)

// A Prior gives configurations at the first coupling of a ladder, in rounds that fit a team.
type Prior interface {
	Warm() (done bool)
	Warmup() Warmup
	// Draw puts the next round into each member's field. It returns their rows of a
	// history, whose indices follow one another, or nil if it has failed.
	Draw(into []action.Field, limit int) [][]float64

	json.Marshaler
	json.Unmarshaler
	Chains() (int, []action.Field)
}

// Draw takes a step of all chains, and copies them. It makes Local a Prior.
func (s *Local) Draw(into []action.Field, _ int) [][]float64 {
	rows := s.Next(s.LocalOptions.Chains)
	s.team.Each(len(rows), func(m int) { s.team.Members[m].Copy(into[m], s.U[m]) })
	return rows
}

// An AnnealMember is what Anneal needs on one member of a team.
type AnnealMember struct {
	Climber *Climber
	Meter   measure.Meter
}

// Anneal takes each configuration of a prior up a ladder, and gives it the weight w for which ⟨w O⟩/⟨w⟩ is the
// mean of O at the last coupling, and ⟨w⟩ = Z_last/Z_first. Its rows are as correlated as the prior's.
//
// Next takes one stage, and so returns no rows until the last. The state includes the configurations on their way.
type Anneal struct {
	Prior
	// Cold says that the prior follows from the key alone. Any other takes part in the key, so that runs
	// from different priors never share their random numbers.
	Cold    bool
	team    *action.Team
	members []AnnealMember
	key     fields.Key
	ladder  Ladder
	marks   []int
	names   []string
	V       []action.Field
	state   annealState
}

type annealState struct {
	Prior json.RawMessage
	// The round has Count configurations from the index First on, which have Stage stages behind them.
	First, Count, Stage int
	// Origin identifies the first configuration, unless the prior is Cold.
	Origin string `json:",omitempty"`
	// Rows holds those that Next has yet to return.
	Rows numbers
}

// NewAnneal returns the sampler of a team that has room for a round of the prior.
func NewAnneal(team *action.Team, prior Prior, members []AnnealMember, key fields.Key) *Anneal {
	ladder := members[0].Climber.Ladder
	return &Anneal{Prior: prior, team: team, members: members, key: key, ladder: ladder, marks: ladder.Marks(),
		names: members[0].Meter.Names(), V: newConfigurations(team)}
}

// Columns names the observables at the end, the weight, the observables at the start, and the weights on the way.
func (s *Anneal) Columns() []string {
	names := weightedColumns(s.names, "prior_")
	for _, stage := range s.marks[:len(s.marks)-1] {
		names = append(names, "log_weight_"+strconv.Itoa(stage))
	}
	return names
}

// LogWeight is the place of log w in a row.
func (s *Anneal) LogWeight() int { return firstObservable + len(s.names) }

func (s *Anneal) width() int { return s.LogWeight() + len(s.names) + len(s.marks) }

func (s *Anneal) rows() [][]float64 {
	return slices.Collect(slices.Chunk([]float64(s.state.Rows), s.width()))
}

// Next takes a stage if the round has one left, and returns rows once it has none.
func (s *Anneal) Next(limit int) [][]float64 {
	st := &s.state
	if len(st.Rows) == 0 && !s.begin(limit) {
		return nil
	}
	if st.Stage < s.ladder.Stages {
		s.climb()
	}
	if st.Stage < s.ladder.Stages {
		return nil
	}
	rows := s.rows()
	rows = rows[:min(limit, len(rows))]
	st.Rows = st.Rows[len(rows)*s.width():]
	return rows
}

func (s *Anneal) begin(limit int) bool {
	st, drawn := &s.state, s.Draw(s.V, limit)
	if drawn == nil {
		return false
	}
	st.First, st.Count, st.Stage, st.Rows = int(drawn[0][Index]), len(drawn), 0, make(numbers, len(drawn)*s.width())
	if st.First == 0 && !s.Cold {
		st.Origin = origin(drawn[0])
	}
	for i, row := range s.rows() {
		copy(row, drawn[i][:firstObservable])
		copy(row[s.LogWeight()+1:], drawn[i][firstObservable:])
	}
	return true
}

func (s *Anneal) climb() {
	st, weight := &s.state, s.LogWeight()
	key := s.key
	if st.Origin != "" {
		key = key.For(st.Origin)
	}
	gains := s.team.Collect(st.Count, Parts, func(m int, rows [][]float64) {
		s.members[m].Climber.Climb(s.V[m], st.Stage, fields.Draw{Key: key, FirstChain: st.First + s.team.First(m)}, rows)
	})
	st.Stage++
	var observables [][]float64
	if st.Stage == s.ladder.Stages {
		observables = s.team.Collect(st.Count, len(s.names), func(m int, rows [][]float64) { s.members[m].Meter.Measure(s.V[m], rows) })
	}
	mark, marked := slices.BinarySearch(s.marks, st.Stage)
	for i, row := range s.rows() {
		row[weight] += gains[i][ByFlow] + gains[i][ByStep]
		if observables != nil {
			copy(row[firstObservable:], observables[i])
		} else if marked {
			row[weight+1+len(s.names)+mark] = row[weight]
		}
	}
}

// Visit shows the configurations at the end of the ladder.
func (s *Anneal) Visit(indices []int, visit func(int, action.Field, []Held)) {
	visitHeld(s.team, s.V, indices, func(index int) int { return index - s.state.First }, visit)
}

// VisitDrawn is Visit.
func (s *Anneal) VisitDrawn(indices []int, visit func(int, action.Field, []Held)) {
	s.Visit(indices, visit)
}

// Round returns the configurations of the present round, which the state needs besides those of Chains.
func (s *Anneal) Round() (int, []action.Field) { return s.state.Count, s.V }

// MarshalJSON saves the state.
func (s *Anneal) MarshalJSON() (text []byte, err error) {
	if s.state.Prior, err = s.Prior.MarshalJSON(); err != nil {
		return nil, err
	}
	return json.Marshal(s.state)
}

// UnmarshalJSON restores the state.
func (s *Anneal) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, &s.state); err != nil {
		return err
	}
	return s.Prior.UnmarshalJSON(s.state.Prior)
}
