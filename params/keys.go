package params

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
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

// nearestKey returns the valid key that an unknown one most likely means. The
// right name in a wrong section is nearer than any misspelling.
func nearestKey(unknown string) string {
	section, name := splitKey(unknown)
	return minBy(keys, func(key string) int {
		keySection, keyName := splitKey(key)
		cost := 16 * levenshtein.ComputeDistance(name, keyName)
		if name != "" && name != keyName && (strings.Contains(name, keyName) || strings.Contains(keyName, name)) {
			cost = min(cost, 32)
		}
		if cost > 0 && section != keySection {
			cost += 48
		}
		if section == "" {
			return cost // the first of equals: theory.beta, not prior.beta
		}
		return cost + levenshtein.ComputeDistance(section, keySection)
	})
}

// nearest returns the name with the least edit distance from word.
func nearest[S ~string](word string, names []S) S {
	return minBy(names, func(name S) int { return levenshtein.ComputeDistance(word, string(name)) })
}

func minBy[T any](items []T, cost func(T) int) T {
	return slices.MinFunc(items, func(a, b T) int { return cost(a) - cost(b) })
}

var spellings = strings.NewReplacer("ü", "u", "\u0308", "", "luescher", "luscher", "_", "-", " ", "-")

// fold maps the ways to type an enumeration's value to one.
func fold(value string) string {
	return spellings.Replace(strings.ToLower(strings.TrimSpace(value)))
}
