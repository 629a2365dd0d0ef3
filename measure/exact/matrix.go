package exact

import (
	"errors"
	"math"
	"math/big"

	"latflow/params"
)

// matrixWork bounds the products of 128-bit numbers spent on one matrix, to some seconds.
const matrixWork = 1e8

// OneMatrix solves S = -(β/N) Re tr Σ_n c_n Uⁿ, n from 1, with the normalised Haar
// measure. Its value is "trace", ⟨Re tr U⟩/N. With w_k the Fourier coefficients of
// one eigenvalue's weight, Weyl's formula gives Z = det w_{i-j} for U(N), and
// Σ_q det w_{i-j+q} for SU(N). The determinants cancel badly, so the precision
// doubles until two results agree to 11 digits, or the error is errTooCostly.
func OneMatrix(group params.Group, beta float64, coefficients []float64) (Answers, error) {
	if group.N < 1 {
		return Answers{}, errors.New("a matrix needs N of at least 1")
	}
	m := &oneMatrix{Group: group}
	for _, c := range coefficients {
		m.x = append(m.x, beta*c/float64(group.N))
	}
	lastLogZ, lastTrace := math.NaN(), math.NaN()
	for m.prec = 128; ; m.prec *= 2 {
		logZ, trace := m.solve()
		if m.exhausted() {
			return Answers{}, errTooCostly
		}
		if math.Abs(logZ-lastLogZ) < 1e-11*(1+math.Abs(lastLogZ)) && math.Abs(trace-lastTrace) < 1e-11 {
			return Answers{logZ, map[string]float64{"trace": trace}, m.work / matrixWork}, nil
		}
		lastLogZ, lastTrace = logZ, trace
	}
}

// oneMatrix gives each eigenvalue the weight exp Σ_n x_n cos nθ.
type oneMatrix struct {
	params.Group
	x    []float64
	prec uint
	work float64
}

func (m *oneMatrix) exhausted() bool { return !(m.work <= matrixWork) }

// afford counts products, and reports whether they are within the bound.
func (m *oneMatrix) afford(products float64) bool {
	words := float64(m.prec) / 128
	m.work += products * (1 + words/4 + words*words/32)
	return !m.exhausted()
}

// solve finds the trace from the change in log Z when the weight gains a factor 1 + ε cos θ.
func (m *oneMatrix) solve() (logZ, trace float64) {
	const epsilon = 0x1p-56
	w := evenSeries{*bigFloat(1, m.prec)}
	for n, x := range m.x {
		// exp(x cos nθ) = Σ_k I_k(x) exp(iknθ)
		if !m.afford(10 * math.Sqrt(math.Abs(x)*float64(m.prec))) {
			return 0, 0
		}
		bessel := scaledBessel(math.Abs(x), m.prec, 0)
		for k := 1; x < 0 && k < len(bessel); k += 2 {
			bessel[k].Neg(&bessel[k])
		}
		w = m.convolve(w, bessel, n+1)
		logZ += float64(m.N) * math.Abs(x)
	}
	z := m.integrate(w)
	tilted := m.integrate(m.convolve(w, evenSeries{*big.NewFloat(1), *big.NewFloat(epsilon / 2)}, 1))
	if z.Sign() <= 0 {
		return math.NaN(), math.NaN()
	}
	return logZ + bigLog(z), bigLog(tilted.Quo(tilted, z)) / epsilon / float64(m.N)
}

// convolve multiplies w(θ) by v(nθ).
func (m *oneMatrix) convolve(w, v evenSeries, n int) evenSeries {
	length := len(w) + n*(len(v)-1)
	if !m.afford(float64(length) * float64(min(2*len(v), 2*len(w)/n+2))) {
		return nil
	}
	product, term := make(evenSeries, length), bigFloat(0, m.prec)
	for k := range product {
		product[k].SetPrec(m.prec)
		for j := max(1-len(v), (k-len(w))/n); j < len(v) && j*n < k+len(w); j++ {
			product[k].Add(&product[k], term.Mul(v.at(j), w.at(k-j*n)))
		}
	}
	return product
}

// integrate sums over q until more terms in a row are negligible than the weight has harmonics.
func (m *oneMatrix) integrate(w evenSeries) *big.Float {
	const negligibleBits = 110 // those of solve's ε, and of the float64 that it divides
	total := bigFloat(0, m.prec)
	for q, negligible := 0, 0; negligible <= len(m.x) && q < len(w) && (q == 0 || m.Special); q++ {
		if !m.afford(math.Pow(float64(m.N), 3)/3 + 10) {
			break
		}
		term := newSquare(m.N).weyl(w, func(int) int { return -q }, m.prec)
		if q > 0 { // and -q
			term.Add(term, term)
		}
		total.Add(total, term)
		negligible++
		if term.Sign() != 0 && (total.Sign() == 0 || binaryExponent(term) > binaryExponent(total)-negligibleBits) {
			negligible = 0
		}
	}
	return total
}
