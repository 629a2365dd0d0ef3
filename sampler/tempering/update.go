package tempering

import (
	"fmt"
	"slices"

	"latflow/action"
	"latflow/sampler"
)

// Charge passes only a defect that is nearly open. So one in openShare of the replicas, from that end, takes boost
// steps in each step of the chain. Those between them and the periodic one only keep their boxes' rims fresh, with one in boost.
// The boost is the number of rounds, up to mostBoost: with few rounds, the way to the open end is the slow part.
const openShare, mostBoost = 4, 3

// turns is the number of steps that a replica takes in a step of the chain.
func (e *exchange) turns(replica, step int) int {
	switch boost := min(e.rounds, mostBoost); {
	case !e.apart || replica == 0:
		return 1
	case e.replicas-replica <= max(1, e.replicas/openShare):
		return boost
	case (step+replica)%boost == 0:
		return 1
	}
	return 0
}

// A pacedUpdate gives each walker of a batch the turns of its replica.
type pacedUpdate struct {
	sampler.Update
	exchange *exchange
	space    *action.Space
	// saved takes back a turn that only some of a batch have. It is nil if that cannot happen.
	saved action.Field
}

func (e *exchange) Bind(space *action.Space, plain func(*action.Space) sampler.Update) sampler.Update {
	u := &pacedUpdate{Update: plain(space.Weighted()), exchange: e, space: space}
	if e.apart && space.Samples() > 1 { // some lattices cannot be cut so as to fill the lanes
		u.saved = space.NewConfiguration()
	}
	return u
}

// Step takes the first turn last, since the rows are to be those of the periodic replica.
func (u *pacedUpdate) Step(U action.Field, move sampler.Move, rows [][]float64) {
	places, key := u.exchange.places()[move.FirstChain:], move.Key
	rests := make([]bool, min(len(places), len(rows)))
	for turn := mostBoost - 1; turn >= 0; turn-- {
		for s := range rests {
			rests[s] = turn >= u.exchange.turns(places[s], move.Step)
		}
		if !slices.Contains(rests, false) {
			continue
		}
		if move.Key = key; turn > 0 {
			move.Key = key.For(fmt.Sprint("turn ", turn))
		}
		some := slices.Contains(rests, true)
		if some {
			u.space.Copy(u.saved, U)
		}
		if u.Update.Step(U, move, rows); some {
			u.space.CopyWhere(U, u.saved, rests)
		}
	}
}
