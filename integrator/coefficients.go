package integrator

import "slices"

// LowStorage returns the coefficients of X ← a_s X + Z, U ← exp(h b_s X) U, for callers
// that carry more along than a scalar. They are nil for a scheme of another form.
func (s Scheme) LowStorage() (a, b []float64) { return slices.Clone(s.a), slices.Clone(s.b) }
