// Package models embeds the ready models. Each NAME.lfm lies beside the job that made it, NAME.toml.
package models

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed *.lfm
var files embed.FS

// Names lists the models.
func Names() []string {
	names, _ := fs.Glob(files, "*.lfm") // the pattern is sound
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".lfm")
	}
	return names
}

// Read returns the file of a model, whose name may have any letter case.
func Read(name string) ([]byte, error) {
	text, err := files.ReadFile(strings.ToLower(name) + ".lfm")
	if err != nil {
		return nil, fmt.Errorf("no ready model is named %q; they are %s. For a file, write ./%s", name, strings.Join(Names(), ", "), name)
	}
	return text, nil
}
