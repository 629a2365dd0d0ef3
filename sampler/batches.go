package sampler

import (
	"latflow/action"
	"latflow/fields"
)

// Batches are one configuration for each sample of a team.
type Batches struct {
	Team *action.Team
	U    []action.Field // by member
}

// NewBatches takes no memory until they are used.
func NewBatches(team *action.Team) Batches {
	b := Batches{Team: team}
	for _, space := range team.Members {
		b.U = append(b.U, space.NewConfiguration())
	}
	return b
}

// Show visits the samples of some indices.
func (b Batches) Show(indices []int, sample func(index int) int, visit Visitor) {
	held := make([][]Held, len(b.U))
	for _, index := range indices {
		if member, place, here := b.Team.Holder(sample(index)); here {
			held[member] = append(held[member], Held{index, place})
		}
	}
	b.Team.Each(b.Team.Size(), func(m int) {
		if held[m] != nil {
			visit(m, b.U[m], held[m])
		}
	})
}

// FirstBlocks gives this rank's block of each of the first samples, which is nil if only other ranks hold it.
func (b Batches) FirstBlocks(count int) []fields.Block {
	blocks := make([]fields.Block, count)
	for sample := range blocks {
		if member, place, here := b.Team.Holder(sample); here {
			blocks[sample] = b.Team.Members[member].Host(b.U[member], place)
		}
	}
	return blocks
}
