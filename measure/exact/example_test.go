package exact_test

import (
	"fmt"

	"latflow/measure/exact"
	"latflow/params"
)

func ExampleTorus() {
	a, _ := exact.Torus(params.Group{N: 3, Special: true}, 6, []int{16, 16}, nil)
	fmt.Printf("%.6f %.6f\n", a.LogZ, a.Values["plaquette"])
	// Output: 316.387863 0.422532
}
