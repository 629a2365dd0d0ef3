// Package files does the work of the commands on configuration files: measure, verify, convert, inspect and replay.
package files

import (
	"latflow/io/config"
	"latflow/machine"
	"latflow/params"
)

// A Desk is a machine, and what the user has said of files that do not describe themselves.
// Its methods are collective, and their results are complete on rank 0.
type Desk struct {
	*machine.Machine
	Hints config.Hints
}

// Facts say what a configuration file holds.
type Facts struct {
	File   string        `json:"file"`
	Format params.Format `json:"format,omitempty"`
	Group  string        `json:"group,omitempty"` // "scalar" for φ⁴
	Size   []int         `json:"size,omitempty"`
}

func describe(path string, h config.Header) Facts {
	return Facts{path, h.Format, h.Shape.Group(), h.Shape.Size}
}
