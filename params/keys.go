package params

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"latflow/internal/phrase"
)

// keys lists every key of a job file.
var keys = []string{
	"seed",
	"lattice.size",
	"theory.kind", "theory.group", "theory.beta", "theory.action", "theory.m2", "theory.lambda",
	"theory.coefficients",
	"flow.kind", "flow.order", "flow.terms", "flow.loops",
	"flow.time", "flow.time_terms", "flow.integrator", "flow.steps",
	"flow.mask", "flow.layers", "flow.hidden", "flow.knots", "flow.polyakov",
	"train.method", "train.minutes", "train.size", "train.batch", "train.iterations",
	"train.learning_rate", "train.init",
	"sample.method", "sample.count", "sample.model", "sample.chains", "sample.thermalize",
	"sample.start", "sample.overrelax", "sample.trajectory", "sample.md_steps",
	"sample.md_integrator", "sample.step_size",
	"prior.beta", "prior.configs", "prior.stages", "prior.ess", "prior.gain",
	"measure.wilson_loops", "measure.flow_time", "measure.flow_step", "measure.every",
	"output.dir", "output.configs", "output.compress", "output.precision", "output.every",
	"output.checkpoint_seconds",
	"parallel.grid", "parallel.device",
}

var sections = []string{"lattice", "theory", "flow", "train", "sample", "prior", "measure", "output", "parallel"}

var sectionList = "the sections are " + strings.Join(sections, ", ")

// splitKey returns a key's section, "" at the top level, and its own name.
func splitKey(key string) (section, name string) {
	if section, name, ok := strings.Cut(key, "."); ok {
		return section, name
	}
	return "", key
}

// keysOf returns the keys of a section.
func keysOf(section string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !strings.HasPrefix(key, section+".") })
}

// keyHint says what an unknown key may mean, or else which keys there are. The right name in a wrong section is
// nearer than any misspelling.
func keyHint(unknown string) string {
	section, name := splitKey(unknown)
	meant, known := phrase.Near(section, sections)
	var names, elsewhere []string
	for _, key := range keys {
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

// nearest returns the name with the least edit distance from word.
func nearest[S ~string](word string, names []S) S {
	return slices.MinFunc(names, func(a, b S) int {
		return levenshtein.ComputeDistance(word, string(a)) - levenshtein.ComputeDistance(word, string(b))
	})
}

var spellings = strings.NewReplacer("ü", "u", "\u0308", "", "luescher", "luscher", "_", "-", " ", "-")

// fold maps the ways to type an enumeration's value to one.
func fold(value string) string {
	return spellings.Replace(strings.ToLower(strings.TrimSpace(value)))
}
