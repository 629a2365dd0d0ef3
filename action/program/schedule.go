package program

import (
	"maps"
	"slices"

	"latflow/fields"
)

// A compiler turns a Builder's graph into phases.
type compiler struct {
	*Builder
	program *Program
	last    int // phase
	users   map[*node][]use
	home    map[*node]Place
}

// A use is a read of a node by a user, which is nil for a store or an output.
type use struct {
	user   *node
	offset Offset
}

// Compile returns the program. The Builder must not be used again.
func (b *Builder) Compile() *Program {
	c := &compiler{Builder: b, program: &Program{Outputs: b.outputs}, home: map[*node]Place{}}
	c.findUsers()
	c.placeLate()
	c.gatherOutputs()
	c.findUsers()
	c.inlineCheapTemps()
	c.program.Phases = make([]Phase, c.last+1)
	for _, n := range c.nodes {
		if c.isTemp(n) {
			c.home[n] = Place{Space: InTemp, Kind: n.kind, Index: len(c.program.Temps)}
			c.program.Temps = append(c.program.Temps, Temp{n.kind, n.phase})
		}
	}
	for phase := range c.program.Phases {
		c.emitPhase(phase)
	}
	c.findRims()
	return c.program
}

// findUsers lists who reads each node, and drops the nodes that nothing needs.
func (c *compiler) findUsers() {
	c.users = map[*node][]use{}
	read := func(user *node, values ...Value) {
		for _, v := range values {
			c.users[v.node] = append(c.users[v.node], use{user, v.offset})
			c.last = max(c.last, v.ready())
		}
	}
	for _, s := range c.stores {
		read(nil, s.value)
	}
	for _, o := range c.sums {
		read(nil, o.term.args...)
	}
	for _, n := range slices.Backward(c.nodes) {
		if c.users[n] != nil {
			for _, t := range n.terms {
				read(n, t.args...)
			}
		}
	}
	c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool { return c.users[n] == nil })
}

// placeLate moves nodes to the last phase that serves their users, where they may be scratch.
// What is stored is computed in the last phase, which has no rim.
func (c *compiler) placeLate() {
	for _, s := range c.stores {
		if n := s.value.node; n.given == nil && s.value.offset == (Offset{}) && len(c.users[n]) == 1 {
			n.phase, n.late = c.last, false
		}
	}
	outputsBy := c.last
	if c.floor > 0 {
		outputsBy = min(c.floor, c.last)
	}
	for _, n := range slices.Backward(c.nodes) {
		if !n.late {
			continue
		}
		latest := c.last
		for _, u := range c.users[n] {
			phase := outputsBy
			if u.user != nil {
				phase = u.user.phase
			}
			if u.offset != (Offset{}) {
				phase--
			}
			latest = min(latest, phase)
		}
		n.phase = max(n.phase, latest)
	}
}

// gatherOutputs makes one sum of the terms that an output takes from one phase.
func (c *compiler) gatherOutputs() {
	groups := map[[2]int][]Term{}
	for _, o := range c.sums {
		key := [2]int{o.index, ready(o.term)}
		groups[key] = append(groups[key], o.term)
	}
	c.sums, c.floor = nil, 0
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		total := c.Sum(fields.Real, groups[key]...)
		c.sums = append(c.sums, output{key[0], Term{op: Accumulate, args: []Value{total}, tag: key[0]}})
	}
}

// isTemp reports whether a node outlives its phase.
func (c *compiler) isTemp(n *node) bool {
	return n.given == nil && slices.ContainsFunc(c.users[n], func(u use) bool {
		if u.user != nil {
			return u.user.phase != n.phase
		}
		return n.phase != c.last && slices.ContainsFunc(c.stores, func(s store) bool { return s.value.node == n })
	})
}

// inlineCheapTemps takes a temporary matrix that is only added to one sum, and is a few terms of
// matrices that are stored anyway, and computes it within that sum. It need then not be stored.
func (c *compiler) inlineCheapTemps() {
	const few = 2 // more terms would read more than storing their sum saves
	cheap := func(n *node) bool {
		if n.kind != fields.Matrix || len(n.terms) > few || len(c.users[n]) != 1 || !c.isTemp(n) {
			return false
		}
		return !slices.ContainsFunc(n.terms, func(t Term) bool {
			return !t.op.Adds() || slices.ContainsFunc(t.args, func(v Value) bool {
				return v.node.kind == fields.Matrix && v.node.given == nil && !c.isTemp(v.node)
			})
		})
	}
	for _, n := range c.nodes {
		var terms []Term
		for _, t := range n.terms {
			if t.op != Combine || t.k[0].Constant != 1 || len(t.k[0].Linear) > 0 || !cheap(t.args[0].node) {
				terms = append(terms, t)
				continue
			}
			for _, inner := range t.args[0].node.terms {
				terms = append(terms, inner.shift(t.args[0].offset))
			}
		}
		n.terms = terms
	}
	c.findUsers()
}

// findRims works back from the last phase to where each earlier one is needed.
func (c *compiler) findRims() {
	p := c.program
	for _, phase := range slices.Backward(p.Phases) {
		for _, place := range phase.Places {
			for mu, x := range place.Offset {
				lo, hi := phase.Lo[mu]-x, phase.Hi[mu]+x
				if place.Space == InTemp {
					source := &p.Phases[p.Temps[place.Index].Phase]
					source.Lo[mu], source.Hi[mu] = max(source.Lo[mu], lo), max(source.Hi[mu], hi)
				} else if !c.Closed[mu] {
					p.Depth = max(p.Depth, lo, hi)
				}
			}
		}
	}
}
