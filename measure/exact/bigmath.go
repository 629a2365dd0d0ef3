package exact

import (
	"math"
	"math/big"
	"slices"
)

func bigFloat(x int64, prec uint) *big.Float { return new(big.Float).SetPrec(prec).SetInt64(x) }

// An evenSeries is w_0, w_1, ... with w_{-k} = w_k, and zeros beyond.
type evenSeries []big.Float

func (w evenSeries) at(k int) *big.Float {
	if k = max(k, -k); k < len(w) {
		return &w[k]
	}
	return new(big.Float)
}

// scaledBessel returns e^{-x} I_n(x) to prec bits, for n from 0 until it has
// fallen below 2^-prec of the first, and for margin orders beyond. It runs
// I_{n-1} = (2n/x) I_n + I_{n+1} downwards, where it is stable (Miller), and
// normalises with I_0 + 2 Σ I_n = e^x.
func scaledBessel(x float64, prec uint, margin int) evenSeries {
	if x == 0 {
		return evenSeries{*bigFloat(1, prec)}
	}
	top := 0
	for fall := 0.0; fall < float64(prec)*math.Ln2; top++ {
		fall += math.Asinh((float64(top) + 0.5) / x) // at most log(I_n / I_{n+1})
	}
	top += margin
	table := make(evenSeries, top+2)
	table[top].SetPrec(prec).SetInt64(1)
	twoOverX := bigFloat(0, prec).Quo(big.NewFloat(2), big.NewFloat(x))
	term, sum := bigFloat(0, prec), bigFloat(0, prec)
	for n := top; n > 0; n-- {
		sum.Add(sum, &table[n])
		term.SetInt64(int64(n)).Mul(term, twoOverX).Mul(term, &table[n])
		table[n-1].SetPrec(prec).Add(term, &table[n+1])
	}
	sum.Add(sum, sum).Add(sum, &table[0])
	for n := range table {
		table[n].Quo(&table[n], sum)
	}
	return table
}

// A square is room for an N×N matrix.
type square [][]big.Float

func newSquare(n int) square { return slices.Collect(slices.Chunk(make([]big.Float, n*n), n)) }

// weyl returns det w_{r_i - i + j} to prec bits, by elimination with partial pivoting. By Weyl's formula it is the
// integral over U(N) of the character with rows r, if each eigenvalue has the weight w.
func (m square) weyl(w evenSeries, r func(i int) int, prec uint) *big.Float {
	for i, row := range m {
		for j := range row {
			row[j].SetPrec(prec).Set(w.at(r(i) - i + j))
		}
	}
	det := bigFloat(1, prec)
	factor, term := bigFloat(0, prec), bigFloat(0, prec)
	for k := range m {
		pivot := k
		for i := k + 1; i < len(m); i++ {
			if binaryExponent(&m[i][k]) > binaryExponent(&m[pivot][k]) {
				pivot = i
			}
		}
		if pivot != k {
			m[k], m[pivot] = m[pivot], m[k]
			det.Neg(det)
		}
		if det.Mul(det, &m[k][k]).Sign() == 0 {
			break
		}
		for i := k + 1; i < len(m); i++ {
			factor.Quo(&m[i][k], &m[k][k])
			for j := k + 1; j < len(m); j++ {
				m[i][j].Sub(&m[i][j], term.Mul(factor, &m[k][j]))
			}
		}
	}
	return det
}

func binaryExponent(x *big.Float) int {
	if x.Sign() == 0 {
		return math.MinInt
	}
	return x.MantExp(nil)
}

// bigLog returns log x, accurate near x = 1 too, and -Inf unless x > 0.
func bigLog(x *big.Float) float64 {
	if x.Sign() <= 0 {
		return math.Inf(-1)
	}
	var scratch big.Float
	exponent := x.MantExp(&scratch)
	if exponent == 0 || exponent == 1 {
		excess, _ := scratch.Sub(x, big.NewFloat(1)).Float64()
		return math.Log1p(excess)
	}
	mantissa, _ := scratch.Float64()
	return math.Log(mantissa) + float64(exponent)*math.Ln2
}
