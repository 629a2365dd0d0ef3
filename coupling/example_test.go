package coupling_test

import (
	"fmt"

	"latflow/coupling"
	"latflow/fields"
)

// An untrained flow is the identity, so its samples are Haar-distributed, with log q = 0.
func ExampleWorker_Draw() {
	theory := coupling.Theory{Kind: coupling.Gauge, Dims: 2, Group: fields.Group{N: 2, Special: true}, Beta: 2}
	model, err := coupling.New(theory, coupling.Architecture{}, 1)
	if err != nil {
		panic(err)
	}
	worker, err := coupling.NewWorker(model, []int{4, 4}, "")
	if err != nil {
		panic(err)
	}
	links := make([]float64, worker.Reals())
	sample := worker.Draw(1, 0, links)
	fmt.Printf("%s: %d reals, |log q| = %.4f\n", model.Architecture.Name, len(links), max(sample.LogQ, -sample.LogQ))
	// Output: sweep: 256 reals, |log q| = 0.0000
}
