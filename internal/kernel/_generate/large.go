package main

import (
	"fmt"
	"slices"

	"latflow/internal/lie"
)

// SU(4) to SU(largestN) multiply by the general kernels, and have their own for the algebra. Those grow as N³.
const largestN = 8

// The exponential of X = iQ is Σ f_n Q^n over n < N, by Cayley-Hamilton. The powers are Hermitian, and so take half
// the work and half the room. A further term of the series costs only 2N operations, so its radius is large.
const (
	largeRadius = 2
	largeDegree = 23 // largeRadius^24/24! < 1e-16
)

func describeLarge(l *library) {
	for n := 4; n <= largestN; n++ {
		s := shape{fmt.Sprint(n), lie.Group{N: n, Special: true}}
		for _, add := range both {
			l.add("coordinates"+s.name+addTag(add), "a0_a = K0 Re tr(T^a a1), and Add adds K1 a0_a", func(k *kernel) {
				k.project(s, k.matrix(s, 1), add)
			})
		}
		l.add("expStart"+s.name, "a3 = -i K0 a1, scaled down as a0 records", func(k *kernel) {
			p := k.loadAll(1, 0, s.Generators())
			x := k.algebra(s, k.scaleDown(k.times(0.5, k.longDot(p, p)), largeRadius))
			for _, e := range s.upper() {
				k.storeHermitian(s, 3, e, cvalue{x(e.i, e.j).im, x(e.i, e.j).re.negated()})
			}
		})
		l.add("expPower"+s.name, "a0 = a1·a2 for Hermitian matrices that commute, while a part of a3 comes into the cache", func(k *kernel) {
			k.prefetch = []span{{3, 0, s.Reals() / (n - 2)}} // the N-2 products fetch the link between them
			const together = 5                               // entries, whose sums hide the latency and leave AVX2 some registers
			a, b := k.hermitian(s, 1, 0), k.hermitian(s, 2, 0)
			for entries := range slices.Chunk(s.upper(), together) {
				sums := make([]cvalue, len(entries))
				for m := range n {
					for c, e := range entries {
						sums[c] = k.cfma(a(e.i, m), b(m, e.j), sums[c])
					}
				}
				for c, e := range entries {
					k.storeHermitian(s, 0, e, sums[c])
				}
			}
		})
		l.add("expSeries"+s.name, "a0 = the f_n of exp iQ, from the powers a1 of Q", func(k *kernel) {
			k.storeAll(0, reals(k.reducedSeries(k.characteristic(k.powerTraces(s)))...)...)
		})
		l.add("expSum"+s.name, "a0 = Σ f_n Q^n, from the powers a1 and the coefficients a2", func(k *kernel) {
			for _, e := range s.upper() {
				// With Q^n_ij = x + iy, the entries ij and ji are Σ f x ± i Σ f y.
				var x, y cvalue
				if e.i == e.j {
					x = k.cload(2, 0)
				}
				for power := 1; power < n; power++ {
					f, q := k.cload(2, power), k.hermitian(s, 1, power-1)(e.i, e.j)
					x, y = k.cfma(f, cvalue{re: q.re}, x), k.cfma(f, cvalue{im: q.im}, y)
				}
				k.cstore(e.i*n+e.j, k.cadd(x, y))
				if e.i != e.j {
					k.cstore(e.j*n+e.i, k.cadd(x, y.negated()))
				}
			}
		})
	}
}

type entry struct{ i, j int }

// upper lists the entries on and above the diagonal.
func (s shape) upper() (entries []entry) {
	for i := range s.N {
		for j := i; j < s.N; j++ {
			entries = append(entries, entry{i, j})
		}
	}
	return entries
}

// hermitian is one of an argument's matrices of N² reals: the real parts on and above the diagonal, and the imaginary ones mirrored below.
func (k *kernel) hermitian(s shape, arg, index int) matrix {
	at := func(i, j int) value { return k.load(arg, (index*s.N+i)*s.N+j) }
	return func(i, j int) cvalue {
		if i == j {
			return cvalue{re: at(i, i)}
		}
		return cvalue{at(min(i, j), max(i, j)), at(max(i, j), min(i, j))}.conjIf(i > j)
	}
}

func (k *kernel) storeHermitian(s shape, arg int, e entry, z cvalue) {
	k.store(arg, e.i*s.N+e.j, z.re)
	if e.i != e.j {
		k.store(arg, e.j*s.N+e.i, z.im)
	}
}

// powerTraces gives tr Q^n at index n, up to N, from the powers in argument 1. tr Q is 0.
func (k *kernel) powerTraces(s shape) []value {
	traces := make([]value, s.N+1)
	for n := 2; n < s.N; n++ {
		for i := range s.N {
			traces[n] = k.add(traces[n], k.hermitian(s, 1, n-1)(i, i).re)
		}
	}
	// The last is that of Q·Q^(N-1), in which the reals off the diagonal count twice.
	var first, last [2][]value
	for c := range s.N * s.N {
		off := min(c%(s.N+1), 1)
		first[off], last[off] = append(first[off], k.load(1, c)), append(last[off], k.load(1, (s.N-2)*s.N*s.N+c))
	}
	traces[s.N] = k.fma(k.number(2), k.longDot(first[1], last[1]), k.dot(first[0], last[0]))
	return traces
}

// characteristic gives the c of Q^N = Σ c_n Q^n, by Newton's identities: m c_(N-m) = tr Q^m - Σ c_(N-j) tr Q^(m-j) over 0 < j < m.
func (k *kernel) characteristic(traces []value) []value {
	n := len(traces) - 1
	c := make([]value, n)
	for m := 1; m <= n; m++ {
		sum := traces[m]
		for j := 1; j < m; j++ {
			sum = k.fma(c[n-j].negated(), traces[m-j], sum)
		}
		c[n-m] = k.times(1/float64(m), sum)
	}
	return c
}

// reducedSeries sums (iQ)^m/m!, with each power from the Nth on written in the lower ones.
func (k *kernel) reducedSeries(c []value) []cvalue {
	n := len(c)
	taylor := func(m int) cvalue {
		x := k.number(alternating(m/2) * inverseFactorial(m))
		if m%2 == 0 {
			return cvalue{re: x}
		}
		return cvalue{im: x}
	}
	f, power := make([]cvalue, n), slices.Clone(c)
	for m := n; m <= largeDegree; m++ {
		top := power[n-1]
		for j := n - 1; j >= 0; j-- {
			f[j] = k.cfma(taylor(m), cvalue{re: power[j]}, f[j])
			var lower value
			if j > 0 {
				lower = power[j-1]
			}
			power[j] = k.fma(top, c[j], lower)
		}
	}
	for j := range f {
		f[j] = k.cadd(f[j], taylor(j)) // the large terms last, for less rounding
	}
	return f
}
