// Package must is for the fixed inputs of tests and benchmarks, where an error is a bug.
package must

// Have returns the value, or panics with the error.
func Have[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
