// Package jobs embeds the example job files.
package jobs

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

//go:embed *.toml
var files embed.FS

// Example names one job file.
type Example struct {
	Name    string // without ".toml"
	Summary string // its first line, a comment
}

// List returns the examples, sorted by name.
func List() []Example {
	// Neither the pattern nor reading an embedded file can fail.
	names, _ := fs.Glob(files, "*.toml")
	examples := make([]Example, len(names))
	for i, name := range names {
		data, _ := files.ReadFile(name)
		line, _, _ := strings.Cut(string(data), "\n")
		examples[i] = Example{Name: strings.TrimSuffix(name, ".toml"), Summary: strings.TrimSpace(strings.TrimPrefix(line, "#"))}
	}
	return examples
}

// Read returns an example's file. The name may have any case and end in ".toml".
func Read(name string) ([]byte, error) {
	base := strings.TrimSuffix(strings.ToLower(name), ".toml")
	if data, err := files.ReadFile(base + ".toml"); err == nil {
		return data, nil
	}
	nearest := slices.MinFunc(List(), func(a, b Example) int {
		return levenshtein.ComputeDistance(base, a.Name) - levenshtein.ComputeDistance(base, b.Name)
	})
	return nil, fmt.Errorf("no example job is named %q; did you mean %s?", name, nearest.Name)
}
