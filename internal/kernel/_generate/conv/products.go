package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// product writes c = a b for 3×3 complex128 matrices, with the adjoint of a or
// b if asked. A row is a 256-bit and a 128-bit register.
func (w *writer) product(name string, adjointA, adjointB bool) {
	w.begin(name, "c, a, b *[9]complex128")
	c, a, b := w.load("c"), w.load("a"), w.load("b")
	entry := func(base reg.Register, i, j int) operand.Mem { return operand.Mem{Base: base, Disp: 16 * (3*i + j)} }
	parts := func(i int) [2]reg.Register { return [2]reg.Register{w.vector(i), w.vector(i + 1).AsX()} }
	factor, zero := w.vector(10), w.vector(11)
	w.VXORPD(zero, zero, zero)
	for k := range 3 {
		row := parts(2 * k)
		if adjointB {
			w.VMOVUPD(entry(b, 0, k), w.vector(2*k).AsX())
			w.VINSERTF128(operand.U8(1), entry(b, 1, k), row[0], row[0])
			w.VMOVUPD(entry(b, 2, k), row[1])
		} else {
			w.VMOVUPD(entry(b, k, 0), row[0])
			w.VMOVUPD(entry(b, k, 2), row[1])
		}
	}
	sums := [2][2]reg.Register{parts(6), parts(8)} // of Re a b and of Im a b
	for i := range 3 {
		for k := range 3 {
			for im, sum := range sums {
				at := entry(a, i, k)
				if adjointA {
					at = entry(a, k, i)
				}
				w.VBROADCASTSD(at.Offset(8*im), factor)
				for p, f := range [2]reg.Register{factor, factor.AsX()} {
					if k == 0 {
						w.VMULPD(f, parts(0)[p], sum[p])
					} else {
						w.VFMADD231PD(f, parts(2 * k)[p], sum[p])
					}
				}
			}
		}
		for p, z := range [2]reg.Register{zero, zero.AsX()} {
			re, im := sums[0][p], sums[1][p]
			w.VPERMILPD(operand.U8(5), im, im)
			switch {
			case adjointA: // (re + im, re - im)
				w.VSUBPD(im, z, im)
			case adjointB: // (im + re, im - re)
				w.VSUBPD(re, z, re)
				re, im = im, re
			}
			w.VADDSUBPD(im, re, re)
			w.VMOVUPD(re, entry(c, i, 2*p))
		}
	}
	w.end()
}
