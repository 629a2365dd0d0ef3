package coupling

// Angles returns the eigen-angles of the one matrix that was drawn last, until
// the next is. It is nil for a lattice.
func (w *Worker) Angles() []float64 {
	if one, ok := w.flow.(*matrixFlow); ok {
		return one.theta
	}
	return nil
}
