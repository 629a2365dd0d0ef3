package analysis

// String writes the mean with two digits of error, as in 0.42241(31), or without an unreliable one.
func (r *Result) String() string { return r.text() }
