package exact

import (
	"fmt"
	"math"
	"slices"

	"latflow/params"
)

// These sums are in float64, so that more of their terms than maxWork take the same few seconds.
const maxPairs, maxAngleTerms = 4 * maxWork, 25 * maxWork

// Torus solves S = -(β/N) Σ Re tr P on a periodic 2D lattice, where
// Z = a_0^V Σ_r c_r^V with the normalised Haar measure. The values are
// "plaquette" and "wilson_RxT" for each loop, as ⟨Re tr W⟩/N, and for U(N) the
// moments "q" and "q2" of Q = Σ arg det P / 2π. They are good to about 12
// digits, but q2 only to 1e-15 V, below which it is 0. The error is
// errTooCostly if the sums do not converge in time.
func Torus(group params.Group, beta float64, size []int, loops []params.Loop) (Answers, error) {
	if group.N < 1 || group.N > params.MaxN || !(beta >= 0 && beta <= params.MaxCoupling) || len(size) != 2 {
		return Answers{}, fmt.Errorf("no torus has group %s, beta %g and size %v", group, beta, size)
	}
	sites, err := volumeOf(size)
	if err != nil {
		return Answers{}, err
	}
	for _, l := range loops {
		short, long := min(l.R, l.T), max(l.R, l.T)
		if short < 1 || short >= slices.Min(size) || long >= slices.Max(size) {
			return Answers{}, fmt.Errorf("a %d×%d loop does not fit the lattice %v", l.R, l.T, size)
		}
	}
	volume := float64(sites)
	e, err := expand(group, beta, volume)
	if err != nil {
		return Answers{}, err
	}
	z, pairs := e.partition(volume), e.pairs()
	if len(loops)*len(pairs) > maxPairs {
		return Answers{}, errTooCostly
	}
	values := map[string]float64{"plaquette": wilsonLoop(pairs, volume, 1) / z}
	for _, l := range loops {
		values[l.Observable()] = wilsonLoop(pairs, volume, float64(l.R*l.T)) / z
	}
	if !group.Special {
		q2, err := e.chargeSquared(volume)
		if err != nil {
			return Answers{}, err
		}
		if q2 /= z; q2 < 1e-15*volume {
			q2 = 0 // rounding is all that is left
		}
		values["q"], values["q2"] = 0, q2
	}
	return Answers{LogZ: volume*(beta+bigLog(e.a0)) + math.Log(z), Values: values, Effort: float64(e.work) / maxWork}, nil
}

// partition returns Σ_r c_r^V.
func (e *expansion) partition(volume float64) float64 {
	sum := 0.0
	for _, f := range e.families {
		for _, logC := range f.logC {
			sum += math.Exp(volume * logC)
		}
	}
	return sum
}

// pair is a representation r outside a loop and one, s in r ⊗ □, inside it.
type pair struct {
	logOutside, logInside float64 // log c_r, log c_s
	weight                float64 // d_s / (N d_r)
}

func (e *expansion) pairs() []pair {
	var pairs []pair
	for _, r := range e.families {
		for row := range e.group.N {
			next, shift, ok := e.addBox(r.shape, row, 1)
			s := e.byShape[next]
			if !ok || s == nil {
				continue
			}
			if e.group.Special {
				shift = 0
			}
			weight := math.Exp(s.logDim-r.logDim) / float64(e.group.N)
			for i, logC := range r.logC {
				pairs = append(pairs, pair{logC, s.at(r.first + i + shift), weight})
			}
		}
	}
	return pairs
}

// wilsonLoop returns Σ d_s/(N d_r) c_r^{V-A} c_s^A, which is a loop of area A
// times Σ_r c_r^V.
func wilsonLoop(pairs []pair, volume, area float64) float64 {
	sum := 0.0
	for _, p := range pairs {
		sum += p.weight * math.Exp((volume-area)*p.logOutside+area*p.logInside)
	}
	return sum
}

// chargeSquared returns ⟨Q²⟩ Σ_r c_r^V, from two derivatives of Z in a θ term.
// With φ = arg det P in (-π, π], e^{ikφ} shifts r by k, and
//
//	φ = i Σ_{k≠0} (-1)^k e^{ikφ}/k,  φ² = π²/3 + 2 Σ_{k≠0} (-1)^k e^{ikφ}/k².
//
// So one plaquette with φ has the coefficient i·odd, and with φ², even.
func (e *expansion) chargeSquared(volume float64) (float64, error) {
	sum, work := 0.0, 0
	for _, f := range e.families {
		c := f.coefficients()
		for q, logC := range f.logC {
			if (volume-2)*logC < logNegligible {
				continue
			}
			if work += len(c); work > maxAngleTerms {
				return 0, errTooCostly
			}
			odd, even := angleMoments(c, q)
			sum += volume * math.Exp((volume-2)*logC) * (c[q]*even - (volume-1)*odd*odd)
		}
	}
	return sum / (4 * math.Pi * math.Pi), nil
}

// angleMoments sums the two Fourier series about c[q], small terms first.
func angleMoments(c []float64, q int) (odd, even float64) {
	for k := max(q, len(c)-1-q); k > 0; k-- {
		var up, down float64
		if q+k < len(c) {
			up = c[q+k]
		}
		if q >= k {
			down = c[q-k]
		}
		signed := 1 / float64(k)
		if k%2 == 1 {
			signed = -signed
		}
		odd += signed * (up - down)
		even += 2 * signed * (up + down) / float64(k)
	}
	return odd, even + math.Pi*math.Pi/3*c[q]
}
