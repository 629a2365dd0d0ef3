package phrase

import (
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"
)

// Near returns the name that word is a slip for, if there is one: a third of its letters differ at most, or two have
// changed places, or the two start with the same five letters.
func Near[S ~string](word string, names []S) (name S, found bool) {
	const stem = 5
	distance := func(name S) int { return levenshtein.ComputeDistance(word, string(name)) }
	letters := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
	names = slices.DeleteFunc(slices.Clone(names), func(name S) bool {
		d := distance(name)
		swapped := d == 2 && slices.Equal(letters(word), letters(string(name)))
		sameStem := min(len(word), len(name)) >= stem && word[:stem] == string(name[:stem])
		return 3*d > max(len(word), len(name)) && !swapped && !sameStem
	})
	if len(names) == 0 {
		return "", false
	}
	return slices.MinFunc(names, func(a, b S) int { return distance(a) - distance(b) }), true
}

// Suggest gives "did you mean NAME?", with the name near word in the given format, or else the other advice.
func Suggest[S ~string](word string, names []S, format, otherwise string) string {
	if name, found := Near(word, names); found {
		return fmt.Sprintf("did you mean "+format+"?", name)
	}
	return otherwise
}
