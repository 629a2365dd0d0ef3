package params

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/BurntSushi/toml"
)

// StoredHeader is the first line of a job that a run has stored.
const StoredHeader = "# A latflow job, with its defaults and chosen values filled in."

// Marshal returns the job.toml of the job's run folder: every key that
// applies and has a value. Its output.dir is ".", the folder that holds it, so
// parsed from there it is the same job even after the folder has moved.
func (j *Job) Marshal() []byte {
	b := bytes.NewBufferString(StoredHeader + "\n")
	values, current := j.values(), ""
	for _, key := range keyNames() {
		value, ok := values[key]
		if !ok {
			continue
		}
		section, name := splitKey(key)
		if section != current {
			fmt.Fprintf(b, "\n[%s]\n", section)
			current = section
		}
		fmt.Fprintf(b, "%s = %s\n", name, value)
	}
	return b.Bytes()
}

// literal returns a number, string, boolean or list of them as TOML.
func literal(value any) string {
	text, err := toml.Marshal(value)
	if err != nil {
		panic(err) // only for a type that TOML lacks
	}
	return string(text)
}

// values returns, as TOML, the keys that job.toml holds. What a run has chosen is always among them.
func (j *Job) values() map[string]string {
	values := map[string]string{}
	for _, k := range j.keys() {
		if (k.appliesTo(j) || k.chosen) && k.field.value != nil && !k.omitted {
			values[k.name] = literal(cmp.Or(k.written, k.field.value))
		}
	}
	return values
}

// Diff returns nil if j is the job that a run folder stores as job.toml, and
// otherwise an *Error for the first key that differs. The count, the folder,
// time limits and [parallel] may differ, and a value that j leaves to the run
// matches the stored one.
func (j *Job) Diff(stored *Job) error {
	resumed := *j
	resumed.Inherit(stored)
	ours, theirs := resumed.values(), stored.values()
	fixed := keysWhere(func(k key) bool { return !k.mayChange })
	// The method, the model, the prior and tempering decide which other keys exist, so they go first.
	for _, key := range slices.Concat([]string{"sample.method", "sample.model", "prior.beta", "prior.configs", "tempering.enabled"}, fixed) {
		if ours[key] != theirs[key] {
			return &Error{File: j.File, Key: key, Msg: fmt.Sprintf(
				"is %s here but %s in %s: that folder holds a different job; choose another with --out",
				cmp.Or(ours[key], "left out"), cmp.Or(theirs[key], "left out"), stored.File)}
		}
	}
	return nil
}

// Inherit fills in the values that j leaves to the run with those that the
// same job, stored, has recorded. The grid is chosen anew by each run.
func (j *Job) Inherit(stored *Job) {
	ours, theirs := j.values(), stored.values()
	for _, k := range j.keys() {
		if k.chosen && ours[k.name] == "" && theirs[k.name] != "" {
			_ = k.field.set(typed(theirs[k.name])) // the stored job is valid
		}
	}
	if j.Train.Init != "" { // that model brings its architecture
		j.Flow.Polyakov = j.Flow.Polyakov || stored.Flow.Polyakov
	}
	// A very short run has fewer chains by default, and keeps them when extended.
	if j.defaultChains && stored.Sample.Chains <= j.Sample.Chains {
		j.Sample.Chains = stored.Sample.Chains
	}
}
