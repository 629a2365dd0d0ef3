package analysis

import (
	"fmt"
	"slices"
	"strings"

	"latflow/internal/phrase"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/params"
)

// addSwaps completes the summary's own copy of the facts on tempering, from a history in its chains.
func (s *Summary) addSwaps(history measure.Chains) error {
	t := *s.Tempering
	t.Acceptance, t.RoundTrips, t.QChanges, s.Tempering = nil, 0, 0, &t
	if t.Replicas < 2 || t.Rounds < 1 {
		return fmt.Errorf("tempering cannot have %d replicas and %d rounds", t.Replicas, t.Rounds)
	}
	for k := range t.Replicas - 1 {
		if err := history.Require(runfolder.HistoryFile, measure.SwapsColumn(k), measure.WalkerColumn(k), measure.WalkerColumn(k+1)); err != nil {
			return err
		}
		// A pair tries in every other round.
		rate := number(history.Series(measure.SwapsColumn(k)).Average() * 2 / float64(t.Rounds))
		if rate == nil {
			return fmt.Errorf("%s: %s is not finite", runfolder.HistoryFile, measure.SwapsColumn(k))
		}
		t.Acceptance = append(t.Acceptance, min(*rate, 1))
	}
	open := history.Series(measure.WalkerColumn(t.Replicas - 1))
	for chain, periodic := range history.Series(measure.WalkerColumn(0)) {
		wasOpen := map[float64]bool{} // since each walker was last periodic; it has no entry before the first time
		for step, walker := range periodic {
			if wasOpen[walker] {
				t.RoundTrips++
			}
			wasOpen[walker] = false
			if _, started := wasOpen[open[chain][step]]; started {
				wasOpen[open[chain][step]] = true
			}
		}
	}
	return nil
}

// adviseOnTopology counts the changes of Q, and names the remedy if the verdict is that Q is frozen.
func (s *Summary) adviseOnTopology(q quantities, verdict string) {
	t, changes := s.Tempering, 0
	if charge := q[measure.Charge]; charge != nil {
		changes, _ = tunnellings(charge.Chain)
	}
	if t != nil {
		t.QChanges = changes
	}
	if !strings.HasPrefix(verdict, frozenPrefix) {
		return
	}
	switch s.QChanges = changes; {
	case !params.Method(s.Method).Local():
	case s.IsOpen():
		s.Notes = append(s.Notes, "Q diffuses too slowly through the open ends: run for longer, or take a periodic lattice with a [tempering] section")
	case t == nil:
		s.Notes = append(s.Notes, "to unfreeze Q, run the heatbath or HMC with a [tempering] section, which may be empty")
	case t.RoundTrips < minTunnellings:
		s.Notes = append(s.Notes, fmt.Sprintf("the walkers made only %s: run for longer, or raise tempering.replicas or tempering.switch_steps", phrase.Count(t.RoundTrips, "round trip")))
	default:
		s.Notes = append(s.Notes, fmt.Sprintf("the walkers made %d round trips, but changed Q too seldom: run for longer, or raise tempering.defect or, on a large lattice, tempering.defect_count", t.RoundTrips))
	}
}

// independentChains counts those of the run, or with tempering its walkers.
func (s *Summary) independentChains() int {
	if s.Tempering != nil {
		return s.Chains * s.Tempering.Replicas
	}
	return s.Chains
}

// swaps lists how tempering went.
func (s *Summary) swaps() []string {
	t := s.Tempering
	if t == nil || len(t.Acceptance) == 0 {
		return nil
	}
	return []string{"tempering with " + t.String(), fmt.Sprintf("acceptances %.2f to %.2f", slices.Min(t.Acceptance), slices.Max(t.Acceptance)),
		phrase.Count(t.RoundTrips, "round trip"), phrase.Count(t.QChanges, "real change") + " of Q"}
}
