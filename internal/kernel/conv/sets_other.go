//go:build !amd64

package conv

func kernelsNamed(string) Kernels[float32] { return Go[float32]() }
