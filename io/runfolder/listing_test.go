package runfolder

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
