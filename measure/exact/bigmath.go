package exact

import (
	"math"
	"math/big"
)

// scaledBessel returns e^{-x} I_n(x) to prec bits, for n from 0 until it has
// fallen below 2^-prec of the first, and for margin orders beyond. It runs
// I_{n-1} = (2n/x) I_n + I_{n+1} downwards, where it is stable (Miller), and
// normalises with I_0 + 2 Σ I_n = e^x.
func scaledBessel(x float64, prec uint, margin int) []big.Float {
	if x == 0 {
		table := make([]big.Float, 1)
		table[0].SetPrec(prec).SetInt64(1)
		return table
	}
	top := 0
	for fall := 0.0; fall < float64(prec)*math.Ln2; top++ {
		fall += math.Asinh((float64(top) + 0.5) / x) // at most log(I_n / I_{n+1})
	}
	top += margin
	table := make([]big.Float, top+2)
	table[top].SetPrec(prec).SetInt64(1)
	twoOverX := new(big.Float).SetPrec(prec).Quo(big.NewFloat(2), big.NewFloat(x))
	term, sum := new(big.Float).SetPrec(prec), new(big.Float).SetPrec(prec)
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

// determinant returns det m to prec bits, by elimination with partial
// pivoting. It overwrites m.
func determinant(m [][]big.Float, prec uint) *big.Float {
	det := new(big.Float).SetPrec(prec).SetInt64(1)
	factor, term := new(big.Float).SetPrec(prec), new(big.Float).SetPrec(prec)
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
