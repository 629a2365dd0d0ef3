package measure

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// With tempering, a walker is one configuration as it passes from replica to replica.
// A row of the history names the walker at each replica, and counts the step's swaps between each and the next.
const walkerPrefix, swapsPrefix = "walker_", "swaps_"

// WalkerColumn names the column of a replica's walker. Replica 0 is the periodic one.
func WalkerColumn(replica int) string { return walkerPrefix + strconv.Itoa(replica) }

// SwapsColumn names that of its swaps with the next.
func SwapsColumn(replica int) string { return swapsPrefix + strconv.Itoa(replica) }

func ofExchange(name string) bool {
	return strings.HasPrefix(name, walkerPrefix) || strings.HasPrefix(name, swapsPrefix)
}

// ByWalker arranges a history with one chain for each walker, of the steps at which it was the periodic replica.
// Swaps make a chain's own rows look independent, even if no walker ever changes. Without tempering it returns c.
func (c Chains) ByWalker() Chains {
	walker := c.Column(WalkerColumn(0))
	if walker == nil {
		return c
	}
	rows := map[float64][]int{}
	for _, row := range slices.Concat(c.rows...) {
		rows[walker[row]] = append(rows[walker[row]], row)
	}
	walkers := Chains{Table: c.Table}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		walkers.rows = append(walkers.rows, rows[id])
	}
	return walkers
}
