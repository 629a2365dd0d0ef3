//go:build !amd64

package conv

import "latflow/internal/kernel"

func kernelsFor(set *kernel.Set) Kernels[float32] { return Go[float32](set) }
