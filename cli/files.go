package cli

import (
	"errors"
	"fmt"
	"slices"

	"latflow/internal/fileformat"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/measure/archive"
	"latflow/params"
)

// hintArguments describe files that do not describe themselves.
type hintArguments struct {
	Size []int  `placeholder:"L" help:"The extents x,y,z,t of a file that does not state them."`
	Axes string `placeholder:"mu,t,z,y,x" help:"The axes of a NumPy array in another order than t,z,y,x,mu."`
}

// AfterApply is called by kong, ahead of the command.
func (h hintArguments) AfterApply(a *app) (err error) {
	if a.hints.Size = h.Size; h.Size != nil && (len(h.Size) < 2 || len(h.Size) > fileformat.MaxDim || slices.Min(h.Size) < 1) {
		return errors.New("--size takes two to four extents, x first and time last, such as 8,8,8,16")
	}
	if h.Axes != "" {
		if a.hints.Axes, err = fileformat.ParseAxes(h.Axes); err != nil {
			return fmt.Errorf("--axes: %w", err)
		}
	}
	return nil
}

func (a *app) newReader() *archive.Reader { return a.NewReader(a.hints) }

// fileFacts say what a configuration file holds.
type fileFacts struct {
	File     string          `json:"file"`
	Format   params.Format   `json:"format,omitempty"`
	Group    string          `json:"group,omitempty"` // "scalar" for φ⁴
	Size     []int           `json:"size,omitempty"`
	Boundary params.Boundary `json:"boundary,omitempty"` // empty on a torus
}

func describe(path string, h config.Header) fileFacts {
	f := fileFacts{File: path, Format: h.Format, Group: h.Shape.Group(), Size: h.Shape.Size}
	if h.Shape.Open {
		f.Boundary = params.Open
	}
	return f
}

func (f fileFacts) contents() string {
	if len(f.Size) == 0 {
		return fmt.Sprintf("%s, one %s matrix", f.Format, f.Group)
	}
	text := fmt.Sprintf("%s, %s on %s", f.Format, f.Group, phrase.Extents(f.Size, "×"))
	if f.Boundary == params.Open {
		text += " with open boundaries"
	}
	return text
}
