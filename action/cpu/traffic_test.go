package cpu_test

import (
	"testing"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/rig"
)

// traffic is what the first rank of a grid sends for a force and for a heatbath sweep: messages, and links.
func traffic(t *testing.T, grid decomp.Coord, extents ...int) (force, sweep [2]int64) {
	t.Helper()
	err := commtest.Local(decomp.Volume(grid), func(c comm.Comm) error {
		config := rig.Config(rig.U(1), extents...)
		config.Comm, config.Grid = c, grid
		b := cpu.New(config)
		defer b.Close()
		space := action.Links(b)
		theory, U, P := action.Gauge{Beta: 1}.Bind(space), space.NewConfiguration(), space.NewTangent()
		heatbath := theory.Heatbath()
		count := func(into *[2]int64, work func()) {
			messages, bytes := b.Traffic()
			work()
			if after, sent := b.Traffic(); c.Rank() == 0 {
				*into = [2]int64{after - messages, (sent - bytes) / int64(8*config.Group.Reals()*b.Samples())}
			}
		}
		space.Hot(U, fields.Draw{})
		count(&force, func() { theory.Force(U, P, 0, 1) })
		for range 2 { // the second sweep finds the ghosts as all later ones do
			count(&sweep, func() { heatbath(U, fields.Draw{}) })
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return force, sweep
}

// The staples of a block of L⁴ sites read 3 links at each site above its 4 upper faces, 4 links at each
// site below its lower faces, and 1 link at each site of the 12 edges that lie at +μ - ν.
func TestTheWilsonActionSendsOnlyWhatItReads(t *testing.T) {
	const L = 4
	const links = 4*7*L*L*L + 12*L*L
	for _, c := range []struct{ ranks, neighbours int }{{2, 4 + 6}, {3, 8 + 12}} {
		n := c.ranks
		force, sweep := traffic(t, decomp.Coord{n, n, n, n}, n*L, n*L, n*L, n*L)
		t.Logf("on %d⁴ ranks a force sends %v, and a sweep %v", n, force, sweep)
		if force != [2]int64{int64(c.neighbours), links} || sweep[1] != links {
			t.Errorf("on %d⁴ ranks a force sends %v and a sweep %v, want %d messages and %d links", n, force, sweep, c.neighbours, links)
		}
	}
}
