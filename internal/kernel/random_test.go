package kernel_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"latflow/internal/kernel"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
)

// draw runs a random kernel, with item i as site i of chain 5.
func (b bench) draw(k kernel.Kernel, step int, coupling float64, to, arg *kernel.Operand) *kernel.Operand {
	op := new(kernel.Op)
	op.Arg[0], op.Arg[2] = to, arg
	op.Arg[1] = b.put(2, func(i int) []float64 { return []float64{math.Float64frombits(uint64(i)), math.Float64frombits(5)} })
	op.Seed(0x0123456789abcdef, uint32(step), 3)
	op.K[kernel.Coupling] = coupling
	k(op, b.tiles)
	return to
}

// long has runs of 256 items on any kernel set.
func (b bench) long() bench {
	b.tiles = 256 / b.Lanes
	return b
}

func (b bench) hasMean(what string, values []float64, want float64) {
	b.t.Helper()
	mean, deviation := stat.MeanStdDev(values, nil)
	if err := deviation / math.Sqrt(float64(len(values))); !(math.Abs(mean-want) <= 4*err+1e-13) {
		b.t.Errorf("%s = %g ± %.2g, want %g", what, mean, err, want)
	}
}

// The known answers of Random123.
func TestPhilox(t *testing.T) {
	const ones = 1<<32 - 1
	for _, c := range []struct {
		key           uint64
		counter, want [4]uint32
	}{
		{0, [4]uint32{}, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{math.MaxUint64, [4]uint32{ones, ones, ones, ones}, [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{0x299f31d0_a4093822, [4]uint32{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, [4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
	} {
		if got := kernel.Philox(c.key, c.counter); got != c.want {
			t.Errorf("Philox(%x, %x) = %x, want %x", c.key, c.counter, got, c.want)
		}
	}
}

// A threshold just above and just below the expected number pins down the vector generator.
func TestAcceptDrawsFromPhilox(t *testing.T) {
	for _, set := range kernel.Available() {
		b := bench{Unit: kernel.NewUnit(set, rig.U(1)), t: t}.long()
		gain := b.put(1, func(i int) []float64 {
			return []float64{math.Log(kernel.Uniform(0x0123456789abcdef, uint32(i), 3<<20, 7, 5)) + 1e-12*float64(2*(i%2)-1)}
		})
		b.sameReals("Accept", b.draw(b.Accept(), 7, 0, b.Scratch(1), gain), func(i int) []float64 { return []float64{float64(i % 2)} })
		odd := b.put(1, func(i int) []float64 { return []float64{[]float64{math.NaN(), 0, math.Inf(-1), math.Inf(1)}[i%4]} })
		b.sameReals("Accept", b.draw(b.Accept(), 7, 0, b.Scratch(1), odd), func(i int) []float64 { return []float64{float64(i % 2)} })
	}
}

func TestGaussianMoments(t *testing.T) {
	for _, set := range kernel.Available() {
		b := bench{Unit: kernel.NewUnit(set, rig.U(1)), t: t}.long()
		var items [][]float64
		for step := range 200 {
			items = append(items, b.get(b.draw(b.Gaussian(3), step, 0, b.Scratch(3), nil), 3)...)
		}
		moment := func(want float64, components ...int) {
			products := slices.Repeat([]float64{1}, len(items))
			for i, x := range items {
				for _, c := range components {
					products[i] *= x[c]
				}
			}
			b.hasMean(fmt.Sprint("the product of ", components), products, want)
		}
		for c := range 3 {
			for power, want := range []float64{0, 1, 0, 3, 0, 15} {
				moment(want, slices.Repeat([]int{c}, power+1)...)
			}
			moment(0, c, (c+1)%3)
			moment(1, c, c, (c+1)%3, (c+1)%3)
		}
	}
}

func TestHaarMoments(t *testing.T) {
	everyUnit(t, func(b bench) {
		b = b.long()
		var trace, square, baryon, corner []float64
		for step := range 24 {
			u := b.draw(b.Haar(), step, 0, b.Scratch(b.Reals()), nil)
			if step == 0 {
				b.inGroup("Haar", u, 1e-14)
			}
			for _, m := range b.matrices(u) {
				z := m.Trace()
				trace, square = append(trace, real(z)+imag(z)), append(square, real(z*cmplx.Conj(z)))
				baryon, corner = append(baryon, real(cmplx.Pow(z, complex(float64(b.N), 0)))), append(corner, math.Pow(cmplx.Abs(m[b.N-1][0]), 4))
			}
		}
		b.hasMean("tr U", trace, 0)
		b.hasMean("|tr U|²", square, 1)
		b.hasMean("(tr U)^N", baryon, map[bool]float64{true: 1}[b.Special])
		b.hasMean("|U_N1|⁴", corner, 2/float64(b.N*(b.N+1)))
	})
}

// With the weight exp(α cos θ), θ has the measure dθ in U(1) and sin²θ dθ in SU(2). The test is Kolmogorov's.
func TestHeatbathDistribution(t *testing.T) {
	everyUnit(t, func(b bench) {
		if b.Reals() > 4 {
			return
		}
		b = b.long()
		V := b.haar()
		staple := b.putMatrices(each(b, func(i int) plain.Matrix { return V[i].Scale(2.5) }))
		for _, alpha := range []float64{0, 1e-300, 1e-9, 0.1, 0.5, 1, 1.7, 2.5, 4, 9, 40, 1e3, 1e7} {
			var angles, across []float64
			for step := range 40 {
				u := b.draw(b.Heatbath(), step, alpha/2.5/float64(b.N), b.putMatrices(V), staple)
				if step == 0 {
					b.inGroup("the link", u, 1e-14)
				}
				for _, q := range b.get(b.call(b.Mul(false, true, false), nil, b.Scratch(b.Reals()), u, b.putMatrices(V)), b.Reals()) {
					sine := 0.0
					for _, x := range q[1:] {
						sine = math.Hypot(sine, x)
					}
					angles, across = append(angles, math.Atan2(sine, q[0])), append(across, q[1+step%(len(q)-1)]/sine)
				}
			}
			b.hasMean("a component of the axis", across, 0)
			for i, x := range across {
				across[i] = x * x
			}
			b.hasMean("its square", across, 1/float64(b.Reals()-1))
			if d := kolmogorov(angles, min(math.Pi, 12/math.Sqrt(alpha)), func(theta float64) float64 {
				return math.Exp(alpha*(math.Cos(theta)-1)) * math.Pow(math.Sin(theta), float64(b.Reals()-2))
			}); !(d < 2.2) { // p = 1e-4
				b.t.Errorf("at α = %g, √n times the distance of the distributions is %.2f", alpha, d)
			}
		}
	})
}

// kolmogorov is √n times the largest difference of the cumulative distributions, for a density on (0, end).
func kolmogorov(values []float64, end float64, density func(float64) float64) (distance float64) {
	const bins = 2000
	cumulative, n := make([]float64, bins+1), float64(len(values))
	for i := range bins {
		cumulative[i+1] = cumulative[i] + density((float64(i)+0.5)*end/bins)
	}
	slices.Sort(values)
	for i, c := range cumulative {
		below, _ := slices.BinarySearch(values, float64(i)*end/bins)
		distance = max(distance, math.Abs(float64(below)/n-c/cumulative[bins]))
	}
	return distance * math.Sqrt(n)
}

// For S = -k Re tr U Σ† and any generator, integration by parts gives ⟨(∂S)²⟩ = ⟨∂²S⟩.
func TestHeatbathOfSubgroups(t *testing.T) {
	everyUnit(t, func(b bench) {
		if !b.Special || b.N < 3 || b.N > 5 { // larger groups take the same kernels, and long
			return
		}
		b = b.long()
		staple := b.normal(b.Reals())
		casimir := float64(b.Generators()) / float64(2*b.N)
		for _, k := range []float64{0.3, 3, 1e4} {
			u, heatbath := b.putMatrices(b.haar()), b.Heatbath()
			excess := make([]float64, b.tiles*b.Lanes)
			for step := range 80 {
				if b.draw(heatbath, step, k, u, staple); step < 60 {
					continue
				}
				force := b.call(b.Project(false), []float64{k}, b.Scratch(b.Generators()), u, staple)
				sum := b.call(b.Dot(b.Generators(), false), []float64{1}, b.Scratch(1), force, force)
				for i, x := range b.get(b.call(b.ReTrace(true, true), []float64{-k * casimir}, sum, u, staple), 1) {
					excess[i] += x[0]
				}
			}
			b.inGroup("the link", u, 1e-12)
			b.hasMean(fmt.Sprint("(∂S)² - ΔS at k = ", k), excess, 0)
		}
	})
}
