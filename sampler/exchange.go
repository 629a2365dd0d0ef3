package sampler

import (
	"latflow/action"
	"latflow/fields"
)

// An Exchange runs each chain as several replicas of its theory. A walker is one configuration as it passes from replica
// to replica, and walker k of chain c is sample c·Replicas + k of the team. Its methods are the same on all ranks.
type Exchange interface {
	Replicas() int
	// Bind sets up the walkers' update on a space, from that of a plain chain.
	Bind(space *action.Space, plain func(*action.Space) Update) Update
	// Start puts the walkers at their first replicas.
	Start()
	// Swap comes before each update. Collective.
	Swap(walkers Batches, draw fields.Draw)
	// Shown is the walker at a chain's first replica, which has the job's own theory.
	Shown(chain int) int
	// Report is a chain's part of a row of the history, under the Columns.
	Report(chain int) []float64
	Columns() []string
}

// alone is the Exchange of plain chains.
type alone struct{}

func (alone) Bind(space *action.Space, plain func(*action.Space) Update) Update { return plain(space) }

func (alone) Replicas() int             { return 1 }
func (alone) Start()                    {}
func (alone) Swap(Batches, fields.Draw) {}
func (alone) Shown(chain int) int       { return chain }
func (alone) Report(int) []float64      { return nil }
func (alone) Columns() []string         { return nil }
