package archive

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestCopiedFilesShowTheirChains(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chains, every := rapid.IntRange(1, 16).Draw(t, "chains"), rapid.IntRange(2, 9).Draw(t, "every")
		var indices []int
		for step := range rapid.IntRange(3, 9).Draw(t, "steps") {
			for chain := range chains {
				indices = append(indices, step*every*chains+chain)
			}
		}
		if got := chainsInGaps(indices[rapid.IntRange(0, chains-1).Draw(t, "lost"):]); max(got, 1) != chains {
			t.Fatalf("found %d chains in %v", got, indices)
		}
	})
	if got := chainsInGaps([]int{0, 1, 4, 5}); got != 0 {
		t.Errorf("one gap makes %d chains", got)
	}
}

func TestRepeatsAreRejectionsOrCopies(t *testing.T) {
	const refused = -1
	// Equal letters are equal configurations.
	for files, want := range map[string]int{
		"abcdefgh": 0, "abbcddde": 1, "abcadefdgfhg": 3, "abcdefgfijklmnopq": 0,
		"abcdabcd": refused, "abcdefa": refused, "abbcdabbcd": refused, "abcdebc": refused,
	} {
		var run []origin
		for i, letter := range files {
			run = append(run, origin{path: fmt.Sprint("cfg.", i), signature: uint64(letter)})
		}
		if got, err := chainsInRepeats(run); (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("%s gives %d chains, and the error %v", files, got, err)
		}
	}
	if _, err := chainsInRepeats([]origin{{path: "cfg.1.milc", signature: 1}, {path: "cfg.1.npy", signature: 1}}); err == nil {
		t.Error("one step in two formats passes for a rejection")
	}
}
