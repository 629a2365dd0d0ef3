package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"latflow/decomp/comm"
	"latflow/internal/kernel"
)

func version(world *comm.World) string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return fmt.Sprintf("latflow %s, %s\nkernels: %s\nMPI: %s", module, runtime.Version(), kernel.Available()[0].Name, cmp.Or(world.Library, "none"))
}
