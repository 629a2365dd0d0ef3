package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// A level is the state of the loop that is being written at one depth.
type level struct {
	turns  operand.Op         // that are left
	starts map[int]operand.Op // of the arguments that move
	label  string
	holder []*node // of the vector registers, as a turn begins
}

// reserveLoops finds room for the loops' variables. The inner count has the first claim on a register.
func (f *function) reserveLoops() {
	for _, n := range slices.Backward(f.nodes) {
		if n.op != opLoop {
			continue
		}
		l := &f.levels[n.loop.level]
		if l.turns == nil {
			l.turns, l.starts = f.variable(), map[int]operand.Op{}
		}
		for _, arg := range n.loop.moving {
			if l.starts[arg] == nil {
				l.starts[arg] = f.AllocLocal(8)
			}
		}
	}
}

func (f *function) writeCarry(n *node) {
	v, first := &f.vectors, n.in[0]
	if from := v.anywhere(first); v.loaded(first) && v.nextUse(first) == never {
		v.handOver(first, n)
	} else {
		f.VMOVUPD(from, v.claim(n))
	}
	v.release(first)
}

// loopWord is word i of an Op.Loop: its count, and then its steps.
func (f *function) loopWord(l *loop, i int) operand.Mem {
	return operand.Mem{Base: f.op, Disp: offsetLoop + loopBytes*l.level + 8*i}
}

func (f *function) writeLoop(n *node) {
	l := &f.levels[n.loop.level]
	for _, held := range f.vectors.holder {
		if held != nil && !f.hoisted(held) && !slices.Contains(n.in, held) {
			panic(f.name + ": a value outlives the start of a loop that does not carry it")
		}
	}
	l.label, l.holder = fmt.Sprint("loop", f.vectors.now), slices.Clone(f.vectors.holder)
	// The count may go from memory to memory. It borrows the register of the spills, which a kernel with loops does not have.
	f.MOVQ(f.loopWord(n.loop, 0), f.spills)
	f.MOVQ(f.spills, l.turns)
	for _, arg := range n.loop.moving {
		f.MOVQ(f.tile[arg], l.starts[arg])
	}
	f.Label(l.label)
}

func (f *function) writeRepeat(n *node) {
	l := &f.levels[n.loop.level]
	for i, next := range n.in {
		if slices.Index(f.vectors.holder, next) != slices.Index(l.holder, n.loop.carried[i]) {
			panic(f.name + ": the values of a loop do not stay in their registers")
		}
	}
	for _, arg := range n.loop.moving {
		f.ADDQ(f.loopWord(n.loop, 1+arg), f.tile[arg])
	}
	f.DECQ(l.turns)
	f.JG(operand.LabelRef(l.label))
	for _, arg := range n.loop.moving {
		f.MOVQ(l.starts[arg], f.tile[arg])
	}
	f.vectors.release(n.in...)
}
