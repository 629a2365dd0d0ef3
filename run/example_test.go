package run_test

import (
	"fmt"
	"os"
	"strconv"

	"latflow/decomp/comm"
	"latflow/params"
	"latflow/run"
)

// A job from Go, with a ready model.
func ExampleMachine_Run() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	job, err := params.Parse("example.toml", []byte(`
		seed = 1
		lattice.size = [8, 8]
		theory = {group = "SU(3)", beta = 6}
		sample = {model = "su3-beta6", count = 1000}`), []string{"output.dir=" + strconv.Quote(dir)})
	if err != nil {
		panic(err)
	}
	machine, err := run.NewMachine(comm.Self(), 1, 1, "")
	if err != nil {
		panic(err)
	}
	summary, err := machine.Run(job, run.Options{Sample: true})
	if err != nil {
		panic(err)
	}
	fmt.Printf("log Z = %.1f, exactly %.4f\n", *summary.LogZ.Mean, *summary.LogZ.Exact)
	// Output: log Z = 79.1, exactly 79.0970
}
