package main

import (
	"math"
	"slices"
)

// philox is Philox4x32-10 (Salmon et al., SC11), with each 32-bit word in the
// low half of a lane. The high halves hold rubbish, which the products ignore.
// The counter is (a1_0, draw, K3, a1_1) and the key (K0, K1), all as integers. It returns four words for each draw.
func (k *kernel) philox(draws ...value) []value {
	var words []value
	for _, draw := range draws {
		words = append(words, k.load(1, 0), draw, k.param(3), k.load(1, 1))
	}
	key := [2]value{k.param(0), k.param(1)}
	for range 10 {
		for c := range slices.Chunk(words, 4) {
			p, q := k.apply(opMulLow, c[0], k.word(0xD2511F53)), k.apply(opMulLow, c[2], k.word(0xCD9E8D57))
			copy(c, []value{
				k.apply(opXor3, c[1], key[0], k.shift(opShiftRight, q, 32)), q,
				k.apply(opXor3, c[3], key[1], k.shift(opShiftRight, p, 32)), p,
			})
		}
		key = [2]value{k.apply(opAddInt, key[0], k.word(0x9E3779B9)), k.apply(opAddInt, key[1], k.word(0xBB67AE85))}
	}
	return words
}

// fraction turns the top bits of a word, of which there are count, into the
// midpoint of their interval in (0, 1).
func (k *kernel) fraction(word value, count int) value {
	x := k.apply(opOr, k.shift(opShiftRight, word, 12), k.number(1))
	return k.sub(x, k.number(1-math.Ldexp(1, -count-1)))
}

func describeRandom(l *library) {
	uniform := func(k *kernel, draws ...value) {
		for i, word := range k.philox(draws...) {
			k.store(0, i, k.fraction(k.shift(opShiftLeft, word, 32), 32))
		}
	}
	l.add("uniform4", "a0 = four uniform numbers of 32 bits, at the counter a1 and the draw K2", func(k *kernel) { uniform(k, k.param(2)) })
	// A round waits for the last, so a second draw beside the first costs little.
	l.add("uniform8", "a0 = those of uniform4, and four of the draw K4", func(k *kernel) { uniform(k, k.param(2), k.param(4)) })
	l.add("uniform2", "a0 = two uniform numbers of 52 bits, at the counter a1", func(k *kernel) {
		c := k.philox(k.param(2))
		for i := range 2 {
			low := k.apply(opAnd, c[2*i+1], k.word(1<<32-1))
			k.store(0, i, k.fraction(k.apply(opOr, k.shift(opShiftLeft, c[2*i], 32), low), 52))
		}
	})
	for count, name := range []string{"gaussian1", "gaussian2"} {
		l.add(name, "a0 = normal numbers from the two uniform ones a1 (Box-Muller)", func(k *kernel) {
			radius := k.sqrt(k.times(-2, k.log(k.load(1, 0))))
			z := k.cscale(radius, k.csquare(k.halfCircle(k.load(1, 1))))
			k.storeAll(0, []value{z.re, z.im}[:count+1]...)
		})
	}
	l.add("accept", "a0 = 1 if log a2 < a1, else 0", func(k *kernel) {
		k.store(0, 0, k.apply(opAnd, k.less(k.log(k.load(2, 0)), k.load(1, 0)), k.number(1)))
	})
}
