package params

import (
	"bytes"
	"cmp"
	"fmt"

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
