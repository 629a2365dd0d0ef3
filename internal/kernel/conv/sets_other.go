//go:build !amd64

package conv

func vectorSets() []namedSet { return nil }
