//go:build !linux

package comm

func allowedCPUs() []int { return allCPUs() }
