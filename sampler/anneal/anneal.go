// Package anneal takes configurations from the coupling of a job's [prior] to that of its theory, with weights.
package anneal

import (
	"encoding/json"
	"slices"
	"strconv"

	"latflow/action"
	"latflow/fields"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/sampler"
)

// A prior gives configurations at the first coupling of a ladder, in rounds that fit a team.
type prior interface {
	Warm() (done bool, err error)
	Warmup() sampler.Warmup
	// draw puts the next round into each member's field. It returns their rows of a
	// history, whose indices follow one another. All ranks get the same error.
	draw(into []action.Field, limit int) ([][]float64, error)
	runfolder.State
}

// chainPrior is the prior of heatbath chains.
type chainPrior struct{ *sampler.Local }

// draw takes a step of all chains, and copies them.
func (c chainPrior) draw(into []action.Field, _ int) ([][]float64, error) {
	rows, err := c.Next(c.Chains)
	c.Team.Each(len(rows), func(m int) { c.Team.Members[m].Copy(into[m], c.U[m]) })
	return rows, err
}

// An annealer takes each configuration of a prior up a ladder, and gives it the weight w for which ⟨w O⟩/⟨w⟩ is the
// mean of O at the last coupling, and ⟨w⟩ = Z_last/Z_first. Its rows are as correlated as the prior's.
//
// Next takes one stage, and so returns no rows until the last. The state includes the configurations on their way.
type annealer struct {
	prior
	// cold says that the prior follows from the key alone. Any other takes part in the key, so that runs
	// from different priors never share their random numbers.
	cold     bool
	round    sampler.Batches
	climbers []*climber
	meters   []measure.Meter
	key      fields.Key
	ladder   ladder
	marks    []int
	names    []string
	state    annealState
}

type annealState struct {
	Prior json.RawMessage
	// The round has Count configurations from the index First on, which have Stage stages behind them.
	First, Count, Stage int
	// Origin identifies the first configuration, unless the prior is cold.
	Origin string `json:",omitempty"`
	// Rows holds those that Next has yet to return.
	Rows sampler.Numbers
}

// Columns names the observables at the end, the weight, the observables at the start, and the weights on the way.
func (s *annealer) Columns() sampler.Columns {
	names := sampler.WeightedColumns(s.names, measure.PriorPrefix)
	for _, stage := range s.marks[:len(s.marks)-1] {
		names = append(names, measure.LogWeight+"_"+strconv.Itoa(stage))
	}
	return sampler.Columns{Names: names, LogWeight: s.logWeight()}
}

// logWeight is the place of log w in a row.
func (s *annealer) logWeight() int { return sampler.FirstObservable + len(s.names) }

func (s *annealer) width() int { return s.logWeight() + len(s.names) + len(s.marks) }

func (s *annealer) rows() [][]float64 {
	return slices.Collect(slices.Chunk([]float64(s.state.Rows), s.width()))
}

// Next takes a stage if the round has one left, and returns rows once it has none.
func (s *annealer) Next(limit int) ([][]float64, error) {
	st := &s.state
	if len(st.Rows) == 0 {
		if err := s.begin(limit); err != nil {
			return nil, err
		}
	}
	if st.Stage < s.ladder.Stages {
		s.climb()
	}
	if st.Stage < s.ladder.Stages {
		return nil, nil
	}
	rows := s.rows()
	rows = rows[:min(limit, len(rows))]
	st.Rows = st.Rows[len(rows)*s.width():]
	return rows, nil
}

func (s *annealer) begin(limit int) error {
	drawn, err := s.draw(s.round.U, limit)
	if err != nil {
		return err
	}
	st := &s.state
	st.First, st.Count, st.Stage, st.Rows = int(drawn[0][sampler.Index]), len(drawn), 0, make(sampler.Numbers, len(drawn)*s.width())
	if st.First == 0 && !s.cold {
		st.Origin = sampler.Origin(drawn[0])
	}
	for i, row := range s.rows() {
		copy(row, drawn[i][:sampler.FirstObservable])
		copy(row[s.logWeight()+1:], drawn[i][sampler.FirstObservable:])
	}
	return nil
}

func (s *annealer) climb() {
	st, weight := &s.state, s.logWeight()
	key := s.key
	if st.Origin != "" {
		key = key.For(st.Origin)
	}
	gains := s.round.Team.Collect(st.Count, parts, func(m int, rows [][]float64) {
		s.climbers[m].Climb(s.round.U[m], st.Stage, fields.Draw{Key: key, FirstChain: st.First + s.round.Team.First(m)}, rows)
	})
	st.Stage++
	var observables [][]float64
	if st.Stage == s.ladder.Stages {
		observables = s.round.Team.Collect(st.Count, len(s.names), func(m int, rows [][]float64) { s.meters[m].Measure(s.round.U[m], rows) })
	}
	mark, marked := slices.BinarySearch(s.marks, st.Stage)
	for i, row := range s.rows() {
		row[weight] += gains[i][byFlow] + gains[i][byStep]
		if observables != nil {
			copy(row[sampler.FirstObservable:], observables[i])
		} else if marked {
			row[weight+1+len(s.names)+mark] = row[weight]
		}
	}
}

// Visit shows the configurations at the end of the ladder.
func (s *annealer) Visit(indices []int, visit sampler.Visitor) {
	s.round.Show(indices, func(index int) int { return index - s.state.First }, visit)
}

func (s *annealer) VisitDrawn(indices []int, visit sampler.Visitor) {
	s.Visit(indices, visit)
}

// Blocks are those of the prior, and then of the present round.
func (s *annealer) Blocks() []fields.Block {
	return append(s.prior.Blocks(), s.round.FirstBlocks(s.state.Count)...)
}

func (s *annealer) MarshalJSON() (text []byte, err error) {
	if s.state.Prior, err = s.prior.MarshalJSON(); err != nil {
		return nil, err
	}
	return json.Marshal(s.state)
}

func (s *annealer) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, &s.state); err != nil {
		return err
	}
	return s.prior.UnmarshalJSON(s.state.Prior)
}
