// Command latflow generates lattice field theory ensembles with normalizing flows, HMC and the heatbath.
package main

import (
	"os"

	"latflow/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
