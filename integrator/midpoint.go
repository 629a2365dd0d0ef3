package integrator

// RK2 is the midpoint rule, of second order. It suits an interval so short that one step is enough.
func RK2() Scheme { return Scheme{Name: "rk2", Order: 2, a: []float64{0, -0.5}, b: []float64{0.5, 1}} }
