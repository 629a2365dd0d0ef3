package payload

import (
	"math"

	"latflow/internal/lie"

	"gonum.org/v1/gonum/stat/distuv"
)

// MaxJudgedN bounds the links that are judged. No lattice of a job has larger ones.
const MaxJudgedN = 64

// Links are some N×N matrices of a file, by which to judge a guess at its layout.
type Links struct {
	n    int
	data []complex128
}

// DecodeLinks takes whole stored links.
func (l Layout) DecodeLinks(stored []byte) Links {
	reals := make([]float64, len(stored)*8/l.Precision/l.linkReals(l.N)*2*l.N*l.N)
	w := Worker{t: &Transfer{Layout: l}, m: newMatrices(l.N)}
	w.Decode(reals, stored)
	return Links{l.N, lie.Complexes(reals)}
}

// Unitary reports whether all the links are, to single precision.
func (u Links) Unitary() bool {
	worst, _ := newMatrices(u.n).deviations(u.data, false)
	return math.Sqrt(worst) < roughly
}

// Loop is Re tr(A B C† D†)/N, for the links with these numbers, or for their transposes.
func (u Links) Loop(a, b, c, d int, transposed bool) float64 {
	if transposed { // tr(Aᵀ Bᵀ C* D*) = tr(B A D† C†)
		a, b, c, d = b, a, d, c
	}
	n, sum := u.n, 0.0
	if n == 1 {
		return real(dot(u.data[a]*u.data[b], u.data[d]*u.data[c]))
	}
	B, C := u.data[b*n*n:][:n*n], u.data[c*n*n:][:n*n]
	for i := range n {
		A, D := u.data[(a*n+i)*n:][:n], u.data[(d*n+i)*n:][:n] // their rows
		for j := range n {
			var ab, dc complex128
			for k, at := 0, j; k < n; k, at = k+1, at+n {
				ab += A[k] * B[at]
				dc += D[k] * C[at]
			}
			sum += real(dot(ab, dc))
		}
	}
	return sum / float64(n)
}

// An Average gathers loops.
type Average struct{ count, sum, squares float64 }

// Add takes one.
func (a *Average) Add(loop float64) { *a = Average{a.count + 1, a.sum + loop, a.squares + loop*loop} }

// Size is the modulus of the mean.
func (a Average) Size() float64 { return math.Abs(a.sum) / max(a.count, 1) }

// Error is that of the mean, for independent loops. A few loops, which are skewed, do not show it.
func (a Average) Error() float64 {
	const enough = 100
	if a.count < enough {
		return math.Inf(1)
	}
	return a.scatter()
}

func (a Average) scatter() float64 {
	return math.Sqrt(max(a.squares-a.sum*a.sum/a.count, 0) / (a.count * (a.count - 1)))
}

// noise is the error if the links of each loop do not meet. In a random gauge their product has
// the Haar measure, where Re tr U has the variance 1/2, or 1 for SU(2).
func (a Average) noise(n int) float64 {
	variance := 0.5
	if n == 2 {
		variance = 1
	}
	return math.Sqrt(variance/a.count) / float64(n)
}

// falseAlarm is the chance that noise picks another layout for a sound file at β = 0. Ensembles have thousands of files.
const falseAlarm = 1e-6

// Outdoes reports whether the plaquettes of the best of several guesses show that another's do not close:
// the best lie far outside the noise, and a wrong layout keeps a third of the planes at most.
func (a Average) Outdoes(other Average, n, guesses int) bool {
	errors := math.Sqrt(2 * math.Log(float64(guesses)/falseAlarm))
	return a.Size() > 2*other.Size() && a.Size()-other.Size() > errors*a.noise(n)
}

// Surpasses reports whether the best of several guesses has larger loops than another, by Student's test.
// It is for loops that are each a mean over files. Their scatter over the lattice holds the files' autocorrelation.
func (a Average) Surpasses(other Average, guesses int) bool {
	t := (a.Size() - other.Size()) / math.Hypot(a.scatter(), other.scatter())
	return t > 0 && distuv.StudentsT{Sigma: 1, Nu: a.count + other.count - 2}.Survival(t)*float64(guesses) < falseAlarm
}
