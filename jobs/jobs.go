// Package jobs embeds the example job files, and the Slurm scripts.
package jobs

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

//go:embed *.toml *.sh
var files embed.FS

// Example names one file.
type Example struct {
	Name    string // without its ending
	File    string
	Summary string // its first comment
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
		_, comment, _ := strings.Cut(string(data), "# ")
		line, _, _ := strings.Cut(comment, "\n")
		examples[i] = Example{strings.TrimSuffix(name, path.Ext(name)), name, line}
	}
	return examples
}

// Find returns the example of a name, which may have any case and its file's ending.
func Find(name string) (Example, error) {
	lower := strings.ToLower(name)
	distance := func(e Example) int {
		return min(levenshtein.ComputeDistance(lower, e.Name), levenshtein.ComputeDistance(lower, e.File))
	}
	nearest := slices.MinFunc(All(), func(a, b Example) int { return distance(a) - distance(b) })
	if distance(nearest) > 0 {
		return Example{}, fmt.Errorf("no example job is named %q; did you mean %s?", name, nearest.Name)
	}
	return nearest, nil
}

// Read returns the file of the example that Find gives.
func Read(name string) ([]byte, error) {
	example, err := Find(name)
	if err != nil {
		return nil, err
	}
	return files.ReadFile(example.File)
}
