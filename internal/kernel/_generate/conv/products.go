package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// convolve keeps the sums of some rows and output channels in registers, over all taps and input channels.
// It takes groups of such channels for each block of rows, so that their inputs stay in the first cache.
func (w *writer) convolve(rows, channels int) {
	w.begin(fmt.Sprint("convolve", channels), "c, a, weights, bias *float32, to, from, slots *int32, rows, groups, taps, depth, cBytes, aBytes, weightBytes, slotBytes int, apart bool")
	across := rows * w.vectors()
	sum := func(j, i int) reg.VecPhysical { return w.vector(j*across + i) }
	input := func(i int) reg.VecPhysical { return w.vector(channels*across + i) }
	to, from, group, tap := w.load("to"), w.load("from"), w.GP64(), w.GP64()
	results := func(visit func(sum reg.VecPhysical, result operand.Mem)) {
		first := w.GP64()
		w.IMUL3Q(operand.U8(width), group, first)
		for r := range rows {
			c := w.row("c", operand.Mem{Base: to, Disp: 4 * r})
			w.ADDQ(first, c)
			for j := range channels {
				for v := range w.vectors() {
					visit(sum(j, r*w.vectors()+v), operand.Mem{Base: c, Disp: channelBytes*j + 4*w.lanes*v})
				}
			}
		}
	}
	store := func(sum reg.VecPhysical, result operand.Mem) {
		w.VMOVUPS(sum, result)
		w.VXORPS(sum, sum, sum)
	}
	w.Label("rows")
	w.XORQ(group, group) // in bytes of a row of weights
	w.Label("group")
	bias := w.load("bias")
	for j := range channels {
		for i := range across {
			w.VBROADCASTSS(operand.Mem{Base: bias, Index: group, Scale: 1, Disp: 4 * j}, sum(j, i))
		}
	}
	results(store)
	w.XORQ(tap, tap)
	w.JMP(operand.LabelRef("anyTaps"))
	w.Label("tap")
	weights, a, entry, k := w.GP64(), make([]reg.Register, rows), w.GP64(), w.GP64()
	w.MOVLQSX(operand.Mem{Base: w.load("slots"), Index: tap, Scale: 4}, weights)
	w.IMULQ(w.argument("slotBytes"), weights)
	w.ADDQ(w.argument("weights"), weights)
	w.ADDQ(group, weights)
	w.MOVQ(tap, entry)
	for r := range a {
		a[r] = w.row("a", operand.Mem{Base: from, Index: entry, Scale: 4})
		w.ADDQ(w.argument("taps"), entry)
	}
	weightBytes, end := w.load("weightBytes"), w.load("depth")
	w.IMUL3Q(operand.U8(channelBytes), end, end)
	w.XORQ(k, k)
	w.Label("term")
	for i := range across {
		w.VMOVUPS(operand.Mem{Base: a[i/w.vectors()], Index: k, Scale: 1, Disp: 4 * w.lanes * (i % w.vectors())}, input(i))
	}
	for j := range channels {
		weight := input(across + j%2)
		w.VBROADCASTSS(operand.Mem{Base: weights, Disp: 4 * j}, weight)
		for i := range across {
			w.VFMADD231PS(weight, input(i), sum(j, i))
		}
	}
	w.ADDQ(weightBytes, weights)
	w.ADDQ(operand.U8(channelBytes), k)
	w.CMPQ(k, end)
	w.JNE(operand.LabelRef("term"))
	w.INCQ(tap)
	w.CMPB(w.argument("apart"), operand.U8(0))
	w.JNE(operand.LabelRef("add"))
	w.CMPQ(tap, w.argument("taps"))
	w.JNE(operand.LabelRef("tap"))
	w.Label("add")
	results(func(sum reg.VecPhysical, result operand.Mem) {
		w.VADDPS(result, sum, sum)
		store(sum, result)
	})
	w.Label("anyTaps")
	w.CMPQ(tap, w.argument("taps"))
	w.JNE(operand.LabelRef("tap"))
	w.ADDQ(operand.U8(4*channels), group)
	step := w.GP64()
	w.MOVQ(w.argument("groups"), step)
	w.IMUL3Q(operand.U8(4*channels), step, step)
	w.CMPQ(group, step)
	w.JNE(operand.LabelRef("group"))
	w.ADDQ(operand.U8(4*rows), to)
	w.MOVQ(w.argument("taps"), step)
	w.IMUL3Q(operand.U8(4*rows), step, step)
	w.ADDQ(step, from)
	w.SUBQ(operand.U8(rows), w.argument("rows"))
	w.JNZ(operand.LabelRef("rows"))
	w.end()
}

// outer adds to outerBlock rows of c, in groups of outerBlock entries. Each sample has its own sum over the pairs of
// rows, and the samples are then added in one order, so that all instruction sets round alike.
func (w *writer) outer() {
	w.begin("outer", "c, a, b *float32, pairs *int32, count, groups, cBytes, aBytes, bBytes int")
	// AVX2 has registers for half of the block's rows and half of the samples at a time.
	rows := outerBlock / w.vectors()
	sum := func(k, j int) reg.VecPhysical { return w.vector(k*outerBlock + j) }
	factor := func(i int) reg.VecPhysical { return w.vector(rows*outerBlock + i) }
	var lower operand.Mem
	if w.vectors() > 1 {
		lower = w.AllocLocal(4 * w.lanes * rows * outerBlock)
	}
	w.Label("group")
	c := w.load("c")
	for first := 0; first < outerBlock; first += rows {
		for v := range w.vectors() {
			for i := range rows * outerBlock {
				if v > 0 {
					w.VMOVUPS(w.vector(i), lower.Offset(4*w.lanes*i))
				}
				w.VXORPS(w.vector(i), w.vector(i), w.vector(i))
			}
			pairs, count, label := w.load("pairs"), w.load("count"), fmt.Sprint("pair", first, "_", v)
			w.Label(label)
			b, a := w.row("b", operand.Mem{Base: pairs}), w.row("a", operand.Mem{Base: pairs, Disp: 4})
			for j := range outerBlock {
				w.VMOVUPS(operand.Mem{Base: b, Disp: channelBytes*j + 4*w.lanes*v}, factor(j))
			}
			for k := range rows {
				w.VMOVUPS(operand.Mem{Base: a, Disp: channelBytes*(first+k) + 4*w.lanes*v}, factor(outerBlock+k))
				for j := range outerBlock {
					w.VFMADD231PS(factor(j), factor(outerBlock+k), sum(k, j))
				}
			}
			w.ADDQ(operand.U8(8), pairs)
			w.repeat(label, count)
		}
		for k := range rows {
			var s [outerBlock]reg.Register
			for j := range s {
				if s[j] = sum(k, j).AsY(); w.vectors() > 1 {
					w.VADDPS(lower.Offset(4*w.lanes*(k*outerBlock+j)), s[j], s[j])
				} else {
					w.VEXTRACTF64X4(operand.U8(1), sum(k, j), factor(j).AsY())
					w.VADDPS(factor(j).AsY(), s[j], s[j])
				}
			}
			total, upper := sum(k, 0).AsX(), sum(k, 1).AsX()
			w.VHADDPS(s[1], s[0], s[0])
			w.VHADDPS(s[3], s[2], s[2])
			w.VHADDPS(s[2], s[0], s[0])
			w.VEXTRACTF128(operand.U8(1), s[0], upper)
			w.VADDPS(upper, total, total)
			w.VADDPS(operand.Mem{Base: c}, total, total)
			w.VMOVUPS(total, operand.Mem{Base: c})
			w.ADDQ(w.argument("cBytes"), c)
		}
	}
	w.ADDQ(operand.U8(4*outerBlock), w.argument("c"))
	w.ADDQ(operand.U32(channelBytes*outerBlock), w.argument("b"))
	w.DECQ(w.argument("groups"))
	w.JNZ(operand.LabelRef("group"))
	w.end()
}
