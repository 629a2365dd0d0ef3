package action_test

import (
	"fmt"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/decomp"
	"latflow/fields"
	"latflow/measure"
)

// A heatbath chain of SU(3) on 32² at β = 6, where the plaquette is 0.4225.
func Example() {
	backend := cpu.New(cpu.Config{Lattice: decomp.NewLattice(32, 32), Group: fields.Group{N: 3, Special: true}})
	defer backend.Close()
	space := action.Links(backend)
	sweep, meter, U := action.Gauge{Beta: 6}.Bind(space).Heatbath(), measure.NewFingerprint(space), space.NewConfiguration()

	space.Cold(U)
	mean := 0.0
	for step := range 210 {
		sweep(U, fields.Draw{Key: fields.NewKey(1), Step: step})
		if plaquette, _ := meter.Of(U, 0); step >= 10 {
			mean += plaquette / 200
		}
	}
	fmt.Printf("%.2f\n", mean)
	// Output: 0.42
}
