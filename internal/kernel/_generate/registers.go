package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An allocator assigns vector registers over a straight line of instructions.
// When none is free it evicts the value whose next use is furthest (Belady),
// preferring values that still have a copy in memory. avo cannot spill.
type allocator struct {
	registers []reg.VecPhysical
	holder    []*node
	pinned    map[*node]bool // by hoisting, or by the current instruction
	uses      map[*node][]int
	home      map[*node]operand.Mem
	now       int
	move      func(from, to operand.Op)
	fetch     func(n *node, to reg.VecPhysical) // loads a value that has no home
	hoisted   func(*node) bool                  // such a value keeps its register
	spillSlot func() operand.Mem
}

const never = math.MaxInt32

func (a *allocator) nextUse(n *node) int {
	for _, t := range a.uses[n] {
		if t > a.now {
			return t
		}
	}
	return never
}

func (a *allocator) loaded(n *node) bool { return slices.Contains(a.holder, n) }

func (a *allocator) inMemory(n *node) bool {
	_, ok := a.home[n]
	return ok || n.op == opParam
}

func (a *allocator) claim(n *node) reg.VecPhysical {
	best, bestDistance := -1, -1
	for i, held := range a.holder {
		if held == nil {
			best = i
			break
		}
		distance := a.nextUse(held) - a.now
		if a.inMemory(held) {
			const cheaper = 3 // its eviction costs a load, but no store
			distance *= cheaper
		}
		if !a.pinned[held] && distance > bestDistance {
			best, bestDistance = i, distance
		}
	}
	if held := a.holder[best]; held != nil && !a.inMemory(held) {
		a.home[held] = a.spillSlot()
		a.move(a.registers[best], a.home[held])
	}
	a.holder[best] = n
	return a.registers[best]
}

// inRegister brings n into a register, and pins it there.
func (a *allocator) inRegister(n *node) reg.VecPhysical {
	a.pinned[n] = true
	if i := slices.Index(a.holder, n); i >= 0 {
		return a.registers[i]
	}
	r := a.claim(n)
	if home, ok := a.home[n]; ok {
		a.move(home, r)
	} else {
		a.fetch(n, r)
	}
	return r
}

// staysInMemory reports whether n is better used as a memory operand than loaded.
func (a *allocator) staysInMemory(n *node) bool {
	const soon = 14 // instructions; a later use is not worth holding a register for
	_, hasHome := a.home[n]
	return !a.loaded(n) && hasHome && a.nextUse(n)-a.now > soon
}

// anywhere gives n as a register or a memory operand.
func (a *allocator) anywhere(n *node) operand.Op {
	if a.staysInMemory(n) {
		return a.home[n]
	}
	return a.inRegister(n)
}

// dying reports whether n has a register that is free after this instruction.
func (a *allocator) dying(n *node) bool { return a.loaded(n) && !a.hoisted(n) && a.nextUse(n) == never }

func (a *allocator) pinLoaded(inputs []*node) {
	for _, n := range inputs {
		if a.loaded(n) {
			a.pinned[n] = true
		}
	}
}

// startFrom gives n a register that holds the value of first: its own if it is dying, and else a copy.
func (a *allocator) startFrom(first, n *node) (r reg.VecPhysical) {
	if a.dying(first) {
		r = a.inRegister(first)
		a.handOver(first, n)
		return r
	}
	from := a.anywhere(first)
	r = a.claim(n)
	a.move(from, r)
	return r
}

// handOver makes the register of from hold to.
func (a *allocator) handOver(from, to *node) { a.holder[slices.Index(a.holder, from)] = to }

// release frees the registers of those inputs that are not used again.
func (a *allocator) release(inputs ...*node) {
	for _, n := range inputs {
		if a.hoisted(n) {
			continue
		}
		delete(a.pinned, n)
		if i := slices.Index(a.holder, n); i >= 0 && a.nextUse(n) == never {
			a.holder[i] = nil
		}
	}
}
