package run

import (
	"cmp"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestNamesSortByTheirNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stem, ending := rapid.StringMatching(`[a-z0-9./]{0,8}[._n]`).Draw(t, "stem"), rapid.StringMatching(`(\.[a-z0-9]{1,4})?`).Draw(t, "ending")
		a, b := rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b")
		x, y := fmt.Sprintf("%s%0*d%s", stem, rapid.IntRange(0, 12).Draw(t, "padding"), a, ending), fmt.Sprint(stem, b, ending)
		if got := compareNumerically(x, y); got != cmp.Compare(a, b) {
			t.Fatalf("%s against %s gives %d", x, y, got)
		}
	})
}

func TestCopiedFilesShowTheirChains(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chains, every := rapid.IntRange(1, 16).Draw(t, "chains"), rapid.IntRange(2, 9).Draw(t, "every")
		var paths []string
		for step := range rapid.IntRange(3, 9).Draw(t, "steps") {
			for chain := range chains {
				paths = append(paths, fmt.Sprintf("copy/%010d.npy", step*every*chains+chain))
			}
		}
		if got := alternatingChains(paths[rapid.IntRange(0, chains-1).Draw(t, "lost"):]); got != chains {
			t.Fatalf("found %d chains in %v", got, paths)
		}
	})
	if got := alternatingChains([]string{"0000000000.npy", "0000000001.npy", "0000000004.npy", "0000000005.npy"}); got != 1 {
		t.Errorf("one gap makes %d chains", got)
	}
}
