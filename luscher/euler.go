package luscher

// PlaquetteOnly reports whether the flow is that of the Wilson action, at some speed.
func (m *Model) PlaquetteOnly() bool {
	return len(m.Terms) == 1 && m.Terms[0].String() == m.Algebra.Plaquette().String()
}

// EulerSize is the ε for which U ← exp(ε ∂ Σ Re tr P) U is an Euler step between two times, if the model is PlaquetteOnly.
func (m *Model) EulerSize(from, to float64) float64 {
	var c [1]float64
	m.Coefficients((from+to)/2, c[:])
	return -2 * c[0] * (to - from)
}
