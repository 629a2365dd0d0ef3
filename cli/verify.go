package cli

import (
	"fmt"
	"io"
	"strings"

	"latflow/measure/archive"
)

type verifyCommand struct {
	Files []string `arg:"" name:"FILE" help:"Configuration files, in any format."`
	hintArguments
}

func (c *verifyCommand) Run(a *app) error {
	r := a.newReader()
	defer r.Close()
	var faults []error
	paths := r.WithoutSidecars(c.Files)
	for _, path := range paths {
		v, err := verify(r, path)
		if v.OK = err == nil; err != nil {
			v.Error, faults = err.Error(), append(faults, err)
		}
		if err := a.OnRoot(func() error { return a.print(v) }); err != nil {
			return err
		}
	}
	if faults != nil {
		return fmt.Errorf("%d of %d files failed, the first being %s", len(faults), len(paths), faults[0].Error())
	}
	return nil
}

// A verdict is what the checks of one file have found.
type verdict struct {
	fileFacts
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	*passedChecks
}

// passedChecks are those that a sound file has passed.
type passedChecks struct {
	Precision  int  `json:"precision"`
	Compressed bool `json:"compressed"`
	// Checksum says whether the file has one. Stated names the values in its header.
	Checksum bool     `json:"checksum"`
	Stated   []string `json:"stated"`
	*linkAverages
	// Unitarity is the largest element of U U† - 1, and Determinant the largest |det U - 1|.
	Unitarity   float64 `json:"unitarity"`
	Determinant float64 `json:"determinant"`
	// Antiperiodic says that the fermions' minus sign was taken off the time links of the last slice.
	Antiperiodic bool `json:"antiperiodic,omitempty"`
}

// linkAverages are 1 for unit links. A scalar field has none.
type linkAverages struct {
	Plaquette float64 `json:"plaquette"`
	LinkTrace float64 `json:"link_trace"`
}

// verify reads a file. The verdict is complete on rank 0. Collective.
func verify(r *archive.Reader, path string) (verdict, error) {
	header, err := r.Header(path)
	if err != nil {
		return verdict{fileFacts: fileFacts{File: path}}, err
	}
	v := verdict{fileFacts: describe(path, header)}
	err = r.Read(path, header.Shape, func(found archive.Loaded) error {
		v.passedChecks = &passedChecks{Precision: header.Precision, Compressed: header.Compressed, Checksum: header.HasChecksum,
			Stated: []string{}, Unitarity: found.Unitarity, Determinant: found.Determinant, Antiperiodic: found.Antiperiodic}
		if found.Space.HasLinks() {
			v.linkAverages = &linkAverages{found.Plaquette, found.LinkTrace}
		}
		if header.Plaquette.Known {
			v.Stated = append(v.Stated, "plaquette")
		}
		if header.LinkTrace.Known {
			v.Stated = append(v.Stated, "link_trace")
		}
		return nil
	})
	return v, err
}

func (v verdict) WriteText(w io.Writer) error {
	if !v.OK {
		_, err := fmt.Fprintf(w, "%s: FAILED: %s\n", v.File, strings.TrimPrefix(v.Error, v.File+": "))
		return err
	}
	checks := []string{"no checksum in the file", "finite"}
	if v.Checksum {
		checks[0] = "checksum matches"
	}
	if v.Group != "scalar" {
		checks = append(checks, fmt.Sprintf("unitary to %.1e", max(v.Unitarity, v.Determinant)))
	}
	if v.linkAverages != nil {
		if len(v.Stated) == 0 {
			checks = append(checks, "no values in the header")
		} else {
			checks = append(checks, strings.Join(v.Stated, " and ")+" as in the header")
		}
	}
	if v.Antiperiodic {
		checks = append(checks, "the sign of an antiperiodic boundary taken off")
	}
	_, err := fmt.Fprintf(w, "%s: ok: %s, precision %d; %s\n", v.File, v.contents(), v.Precision, strings.Join(checks, ", "))
	return err
}
