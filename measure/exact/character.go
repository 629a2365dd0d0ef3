package exact

import (
	"math"
	"math/big"
	"slices"

	"latflow/params"
)

// One plaquette's weight is exp(x Re tr U) = Σ_r a_r χ_r(U), with x = β/N. For
// the representation of U(N) with rows r_1 ≥ … ≥ r_N,
//
//	a_r = det I_{r_i - i + j}(x).
//
// Adding q to every row multiplies χ_r by det^q U and keeps the dimension d_r.
// For SU(N) all those are one representation, and a_r is their sum.
//
// The determinant loses up to (N-1) log₂(4x) bits to cancellation, so it is
// taken in as many more. All that follows it is a sum of c_r = a_r/(d_r a_0),
// which lies in [0, 1], in float64.

// shape is a Young diagram's row lengths, shifted so that the last is 0.
type shape [params.MaxN]int32

type family struct {
	shape  shape
	logDim float64
	first  int       // the shift q of logC[0]; 0 for SU(N)
	logC   []float64 // for each q that matters; one entry for SU(N)
}

// at returns log c_r for the shift q.
func (f *family) at(q int) float64 {
	if i := q - f.first; i >= 0 && i < len(f.logC) {
		return f.logC[i]
	}
	return math.Inf(-1)
}

// coefficients lists c_r, from the shift first on.
func (f *family) coefficients() []float64 {
	c := make([]float64, len(f.logC))
	for i, logC := range f.logC {
		c[i] = math.Exp(logC)
	}
	return c
}

const (
	// A term of Z below e^logNegligible of the first ends the search.
	logNegligible = -42
	leastBits     = 128 // of precision, besides those that the determinant loses

	// A series in q ends tailBits below its largest term.
	tailBits = 64

	// maxWork bounds the time, in multiplications of two-word numbers.
	maxWork = 40_000_000
)

// expansion is the character expansion of one plaquette.
type expansion struct {
	group  params.Group
	prec   uint
	bessel evenSeries
	matrix square
	stride int        // between the shifts that are summed for SU(N)
	a0     *big.Float // times e^{-β}, like every a_r here
	work   int

	families []*family // the trivial shape first
	byShape  map[shape]*family
}

// expand finds every family that matters to Z on a torus of the given volume,
// and those one box away from them, which carry the Wilson loops.
func expand(group params.Group, beta, volume float64) (*expansion, error) {
	e, err := newExpansion(group, beta)
	if err != nil {
		return nil, err
	}
	if e.leastWork(beta, volume) > maxWork {
		return nil, errTooCostly
	}
	if err := e.add(shape{}); err != nil {
		return nil, err
	}
	for i := 0; i < len(e.families); i++ {
		// ⟨Q²⟩ has the power V - 2, the lowest that occurs.
		f := e.families[i]
		if (volume-2)*slices.Max(f.logC) < logNegligible {
			continue
		}
		for row := range group.N {
			for _, boxes := range []int32{1, -1} {
				if next, _, ok := e.addBox(f.shape, row, boxes); ok && e.byShape[next] == nil {
					if err := e.add(next); err != nil {
						return nil, err
					}
				}
			}
		}
	}
	return e, nil
}

// leastWork is a low estimate of the work of expand, so that a hopeless sum is refused at once.
//
// At weak coupling, log c_r = -(|r + ρ|² - |ρ|²)/2x, with ρ the Weyl vector. The shapes that matter then fill more than one
// of the N! Weyl chambers of a ball in N - 1 dimensions, at a density of √N.
func (e *expansion) leastWork(beta, volume float64) float64 {
	const widths = 18 // of its Gaussian that a series spans: 2√(-2 logNegligible), rounded down
	n := float64(e.group.N)
	x, rho2 := beta/n, n*(n*n-1)/12
	radius := math.Sqrt(-2*logNegligible*x/(volume-2)+rho2) - math.Sqrt(rho2)
	ball := math.Pow(math.Pi*radius*radius, (n-1)/2) / math.Gamma((n+1)/2)
	series := widths * math.Sqrt(x/n) / float64(e.stride)
	return ball * math.Sqrt(n) / math.Gamma(n+1) * series * float64(e.determinantWork())
}

func (e *expansion) determinantWork() int {
	n := e.group.N
	// An operation costs a fixed part, given in bits, and one that grows with the precision. At leastBits it is one unit.
	const fixedOperations, fixedBits = 4, 256
	return (n*n*n/3 + n*n + fixedOperations) * int(e.prec+fixedBits) / (leastBits + fixedBits)
}

func newExpansion(group params.Group, beta float64) (*expansion, error) {
	n := float64(group.N)
	x := beta / n
	// The matrix's condition number is at most e^{2x}, and about (4x)^{N-1}.
	lost := min(2*x/math.Ln2, (n-1)*math.Log2(4*x+2))
	e := &expansion{group: group, prec: leastBits + uint(lost), stride: 1, byShape: map[shape]*family{}}
	e.bessel, e.matrix = scaledBessel(x, e.prec, group.N+8), newSquare(group.N)
	if !group.Special {
		e.a0 = e.coefficient(shape{}, 0)
		return e, nil
	}
	// At weak coupling a_r is a Gaussian in q of variance x/N. Sampling it at
	// half its width errs by e^{-8π²} (Poisson summation).
	e.stride = max(1, int(math.Sqrt(x/n)/2))
	_, series, err := e.series(shape{})
	e.a0 = e.total(series)
	return e, err
}

// addBox adds boxes, 1 or -1, to a row. It returns the new shape and the shift
// that was taken out of it, or false if the rows no longer descend.
func (e *expansion) addBox(s shape, row int, boxes int32) (next shape, shift int, ok bool) {
	n := e.group.N
	s[row] += boxes
	if row > 0 && s[row] > s[row-1] || row < n-1 && s[row] < s[row+1] {
		return shape{}, 0, false
	}
	last := s[n-1]
	for i := range n {
		s[i] -= last
	}
	return s, int(last), true
}

func (e *expansion) add(s shape) error {
	first, series, err := e.series(s)
	if err != nil {
		return err
	}
	if e.group.Special {
		first, series = 0, []*big.Float{e.total(series)}
	}
	dim := e.dimension(s)
	f := &family{shape: s, logDim: bigLog(dim), first: first, logC: make([]float64, len(series))}
	norm := dim.Mul(dim, e.a0)
	for i, a := range series {
		f.logC[i] = bigLog(a.Quo(a, norm))
	}
	e.families = append(e.families, f)
	e.byShape[s] = f
	return nil
}

// series returns a_r for the shifts q = first, first + stride, …. It walks
// both ways from the shift of least charge until the terms have died out.
func (e *expansion) series(s shape) (first int, series []*big.Float, err error) {
	boxes := 0
	for _, row := range s {
		boxes += int(row)
	}
	centre := -(2*boxes + e.group.N) / (2 * e.group.N)
	series = append(series, e.coefficient(s, centre))
	peak := binaryExponent(series[0])
	for _, step := range []int{e.stride, -e.stride} {
		for q := centre + step; ; q += step {
			if e.work > maxWork {
				return 0, nil, errTooCostly
			}
			a := e.coefficient(s, q)
			series, first = append(series, a), q
			peak = max(peak, binaryExponent(a))
			if a.Sign() <= 0 || binaryExponent(a) < peak-tailBits {
				break
			}
		}
		slices.Reverse(series)
	}
	return first, series, nil
}

func (e *expansion) total(series []*big.Float) *big.Float {
	sum := bigFloat(0, e.prec)
	for _, a := range series {
		sum.Add(sum, a)
	}
	return sum.Mul(sum, big.NewFloat(float64(e.stride)))
}

// coefficient returns a_r of U(N) for the shape s shifted by q.
func (e *expansion) coefficient(s shape, q int) *big.Float {
	e.work += e.determinantWork()
	return e.matrix.weyl(e.bessel, func(i int) int { return int(s[i]) + q }, e.prec)
}

// dimension is Weyl's d_r = Π_{i<j} (r_i - r_j + j - i) / (j - i).
func (e *expansion) dimension(s shape) *big.Float {
	above, below := bigFloat(1, e.prec), bigFloat(1, e.prec)
	for j := range e.group.N {
		for i := range j {
			above.Mul(above, big.NewFloat(float64(int(s[i]-s[j])+j-i)))
			below.Mul(below, big.NewFloat(float64(j-i)))
		}
	}
	return above.Quo(above, below)
}
