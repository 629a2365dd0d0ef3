package luscher_test

import (
	"fmt"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/decomp"
	"latflow/fields"
	"latflow/integrator"
	"latflow/luscher"
)

// At strong coupling Lüscher's own coefficients make every weight nearly equal to Z. Here log Z is 0.467.
func Example() {
	const beta = 1.0
	backend := cpu.New(cpu.Config{Lattice: decomp.NewLattice(4, 4), Group: fields.Group{N: 3, Special: true}})
	defer backend.Close()
	space := action.Links(backend)

	basis, err := action.Algebra(2, backend.Group()).Luscher(2)
	if err != nil {
		panic(err)
	}
	model, err := luscher.Expansion(basis, beta, 3)
	if err != nil {
		panic(err)
	}
	compiled, err := luscher.Compile(model)
	if err != nil {
		panic(err)
	}
	flow := compiled.Bind(space, integrator.RK4(), 8)
	theory, U := action.Gauge{Beta: beta}.Bind(space), space.NewConfiguration()

	logQ := flow.Propose(U, fields.Draw{Key: fields.NewKey(1)})[0]
	fmt.Printf("log w = %.2f\n", -theory.Action(U)[0]-logQ)
	// Output: log w = 0.47
}
