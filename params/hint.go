package params

import (
	"fmt"
	"strings"

	"latflow/internal/phrase"
)

var sectionList = "the sections are " + strings.Join(sections, ", ")

// keyHint says what an unknown key may mean, or else which keys there are. The right name in a wrong section is
// nearer than any misspelling.
func keyHint(unknown string) string {
	section, name := splitKey(unknown)
	meant, known := phrase.Near(section, sections)
	var names, elsewhere []string
	for _, key := range keyNames() {
		keySection, keyName := splitKey(key)
		if keyName == name {
			elsewhere = append(elsewhere, key)
		}
		if keySection == meant {
			names = append(names, keyName)
		}
	}
	near, found := phrase.Near(name, names)
	switch {
	case len(elsewhere) > 0 && near != name:
		near = elsewhere[0] // theory.beta, not prior.beta
	case found && known:
		near = meant + "." + near
	case known:
		return fmt.Sprintf("[%s] has %s", meant, strings.Join(names, ", "))
	case !found || section != "":
		return sectionList
	}
	if near == "seed" {
		return "did you mean seed? It goes above the first section"
	}
	return "did you mean " + near + "?"
}
