package machine

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/internal/testkit/commtest"
	"latflow/params"
)

func TestAnyRanksHoldEachResidentSampleOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := params.Shape{N: 2, Special: true, Size: rapid.SliceOfN(rapid.SampledFrom([]int{2, 3, 4, 6, 8, 16}), 2, 3).Draw(t, "size")}
		w := action.Workload{Shape: shape, Samples: rapid.IntRange(1, 40).Draw(t, "samples"), Resident: true, Alone: rapid.Bool().Draw(t, "alone")}
		ranks, threads := rapid.IntRange(1, 4).Draw(t, "ranks"), rapid.IntRange(1, 3).Draw(t, "threads")
		err := commtest.Local(ranks, func(world comm.Comm) error {
			team := must.Have(must.Have(New(world, threads, ranks, "")).Team(w))
			defer team.Close()
			sites := make([]int64, w.Samples)
			for sample := range sites {
				if _, _, here := team.Holder(sample); here {
					sites[sample] = shape.Volume() / int64(team.Within.Size())
				}
			}
			if world.SumInt64(sites); slices.Min(sites) != shape.Volume() || slices.Max(sites) != shape.Volume() || team.Cores > ranks*threads || w.Alone && team.Within.Size() > 1 {
				return fmt.Errorf("%d cores hold %v sites, in %d blocks", team.Cores, sites, team.Within.Size())
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestRanksIdleWhereAFileCannotBeSplitOverAll(t *testing.T) {
	err := commtest.Local(3, func(world comm.Comm) error {
		team := must.Have(must.Have(New(world, 1, 3, "")).Spread(params.Shape{N: 1, Size: []int{16, 16}}))
		if team != nil {
			defer team.Close()
		}
		if (team == nil) != (world.Rank() == 2) {
			return fmt.Errorf("rank %d has the team %v", world.Rank(), team)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
