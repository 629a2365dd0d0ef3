package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"latflow/decomp/comm"
	"latflow/internal/kernel"
)

// commit is set by the Makefile, through the linker.
var commit = "unknown"

func version(world *comm.World) string {
	var kernels []string
	for _, set := range kernel.Available() {
		kernels = append(kernels, set.Name)
	}
	return fmt.Sprintf("latflow, commit %s, %s %s/%s\nkernels: %s\nMPI: %s",
		commit, runtime.Version(), runtime.GOOS, runtime.GOARCH, strings.Join(kernels, ", "), cmp.Or(world.Library, "none"))
}
