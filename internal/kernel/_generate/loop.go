package main

import "slices"

// loopLevels is how deep loops may nest.
const loopLevels = 2

// A loop repeats the nodes between an opLoop and an opRepeat, Op.Loop[level].Count times and at least once. Each turn
// moves some arguments on by their Op.Loop[level].Step, and after the last they are back. So one kernel serves any N.
type loop struct {
	level   int
	moving  []int
	carried []*node
}

// The levels of a loop over the entries of a matrix.
const (
	outer = iota
	inner
)

// loop describes one. Only the carried values pass into the body, from turn to turn, and out of it. They stay in
// their registers, so the body must return each as it is, or with products added to it.
func (k *kernel) loop(level int, moving []int, carried []value, body func(carried []value) []value) []value {
	l := &loop{level: level, moving: moving}
	carried = slices.Clone(carried)
	for i, v := range carried {
		carried[i] = k.apply(opCarry, v)
		l.carried = append(l.carried, carried[i].n)
	}
	k.emit(&node{op: opLoop, in: l.carried, loop: l})
	clear(k.leaves)
	carried = body(carried)
	k.apply(opRepeat, carried...).n.loop = l
	clear(k.leaves)
	return carried
}

// repeat is a loop whose body leaves the carried values as they are.
func (k *kernel) repeat(level int, moving []int, kept []value, body func(kept []value)) []value {
	return k.loop(level, moving, kept, func(kept []value) []value {
		body(kept)
		return kept
	})
}

// loops reports whether the kernel has a loop.
func (k *kernel) loops() bool {
	return slices.ContainsFunc(k.nodes, func(n *node) bool { return n.op == opLoop })
}

// reals lists the parts of complex values, for a loop to carry.
func reals(z ...cvalue) (v []value) {
	for _, z := range z {
		v = append(v, z.re, z.im)
	}
	return v
}

// complexes undoes reals.
func complexes(v []value) (z []cvalue) {
	for pair := range slices.Chunk(v, 2) {
		z = append(z, cvalue{pair[0], pair[1]})
	}
	return z
}
