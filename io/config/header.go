package config

import (
	"fmt"
	"math"
	"slices"

	"latflow/internal/fileformat"
	"latflow/io/internal/payload"
)

// Stated is a value that a file gives for the reader to check. Its fields are
// Known, Value and an absolute Tolerance, which allows for the digits printed.
type Stated = payload.Stated

// Header says what a file holds.
type Header struct {
	Shape       Shape
	Format      fileformat.Format
	Precision   int // 32 or 64
	Compressed  bool
	HasChecksum bool // the format's own; a compressor's is checked besides
	// GroupInferred says that the file does not name its group, and that
	// Shape.Special tells whether its first links have determinant 1.
	GroupInferred bool
	// Plaquette and LinkTrace are 1 for unit links.
	Plaquette, LinkTrace Stated
	Sequence             int64  // NERSC's number, that of our own ILDG files, or 0
	Label                string // of the ensemble, if latflow wrote the file and the format keeps one
}

// Match refuses a file that holds another group or size than the one wanted.
func (h Header) Match(want Shape) error {
	have := h.Shape
	sameGroup := have.N == want.N && (have.Special == want.Special || h.GroupInferred && have.Special)
	switch {
	case !sameGroup:
		return fmt.Errorf("wrong group: the file holds %v, not %v", have, want)
	case !slices.Equal(have.Size, want.Size):
		return fmt.Errorf("wrong lattice size: the file holds %v, not %v", have, want)
	}
	return nil
}

// Check compares the values measured on the links, as they were read, with
// those that the file states.
func (h Header) Check(plaquette, linkTrace float64) error {
	check := func(name string, s Stated, measured float64) error {
		if !s.Known || math.Abs(measured-s.Value) <= s.Tolerance {
			return nil
		}
		return fmt.Errorf("%s mismatch: the header states %.15g, but the links give %.15g", name, s.Value, measured)
	}
	if err := check("plaquette", h.Plaquette, plaquette); err != nil {
		if h.Format != fileformat.OpenQCD {
			return err
		}
		// openQCD states the trace, which is 3 for unit links. For other groups, writers take N or keep the 3.
		if check("plaquette", h.Plaquette, plaquette*3/float64(h.Shape.N)) != nil {
			return fmt.Errorf("%w: the file is corrupt, or orders its links otherwise, as DDalphaAMG does", err)
		}
	}
	return check("link trace", h.LinkTrace, linkTrace)
}
