package loop_test

import (
	"fmt"

	"latflow/action/loop"
)

// The Laplacian of the plaquette is -16/3 times itself for SU(3).
func ExampleAlgebra_Luscher() {
	basis, err := loop.Algebra{Dims: 2, N: 3, Special: true}.Luscher(1)
	if err != nil {
		panic(err)
	}
	fmt.Println(len(basis.Terms), "terms")
	fmt.Printf("Δ %v = %.4f times itself\n", basis.Terms[0], basis.Laplacian[0][0].Value)
	// Output:
	// 8 terms
	// Δ re(x y -x -y) = -5.3333 times itself
}
