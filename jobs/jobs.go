// Package jobs embeds the example job files, and the Slurm scripts.
package jobs

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"latflow/internal/phrase"
)

//go:embed *.toml *.sh
var files embed.FS

// Example names one file.
type Example struct {
	Name    string // without its ending
	File    string
	Summary string // its first comment
	Text    []byte
}

// List returns the example jobs, sorted by name.
func List() []Example { return list("*.toml") }

// All returns the jobs, and then the Slurm scripts.
func All() []Example { return append(List(), list("*.sh")...) }

func list(pattern string) []Example {
	// Neither the pattern nor reading an embedded file can fail.
	names, _ := fs.Glob(files, pattern)
	examples := make([]Example, len(names))
	for i, name := range names {
		data, _ := files.ReadFile(name)
		_, comment, _ := strings.Cut(string(data), "# ") // the space passes over a script's "#!"
		line, _, _ := strings.Cut(comment, "\n")
		examples[i] = Example{Name: strings.TrimSuffix(name, path.Ext(name)), File: name, Summary: line, Text: data}
	}
	return examples
}

// Find returns the example of a name, which may have any case and its file's ending.
func Find(name string) (Example, error) {
	lower := strings.ToLower(name)
	var names []string
	for _, e := range All() {
		if lower == e.Name || lower == e.File {
			return e, nil
		}
		names = append(names, e.Name)
	}
	hint := phrase.Suggest(strings.TrimSuffix(lower, path.Ext(lower)), names, "%s", "latflow init lists them")
	return Example{}, fmt.Errorf("no example job is named %q; %s", name, hint)
}
