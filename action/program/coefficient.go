package program

import "slices"

// A Coefficient is a constant plus a linear form in the parameters of a call.
type Coefficient struct {
	Constant float64
	Linear   []Weight
}

// A Weight is the factor of one parameter.
type Weight struct {
	Param int
	Value float64
}

// Number is a constant coefficient.
func Number(x float64) Coefficient { return Coefficient{Constant: x} }

// Param is parameter i of the call.
func Param(i int) Coefficient { return Coefficient{Linear: []Weight{{i, 1}}} }

// Times is x·c.
func (c Coefficient) Times(x float64) Coefficient { return Coefficient{}.plus(x, c) }

// plus is c + x·d.
func (c Coefficient) plus(x float64, d Coefficient) Coefficient {
	sum := Coefficient{c.Constant + x*d.Constant, slices.Clone(c.Linear)}
	for _, w := range d.Linear {
		if i := slices.IndexFunc(sum.Linear, func(v Weight) bool { return v.Param == w.Param }); i >= 0 {
			sum.Linear[i].Value += x * w.Value
		} else {
			sum.Linear = append(sum.Linear, Weight{w.Param, x * w.Value})
		}
	}
	return sum
}

func (c Coefficient) isZero() bool { return c.Constant == 0 && len(c.Linear) == 0 }

// Value is c at the given parameters.
func (c Coefficient) Value(params []float64) float64 {
	x := c.Constant
	for _, w := range c.Linear {
		x += w.Value * params[w.Param]
	}
	return x
}
