package run

import (
	"fmt"
	"path/filepath"
	"slices"

	"latflow/action"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/internal/memory"
	"latflow/io/config"
	"latflow/measure"
	"latflow/params"
)

// FileFacts say what a configuration file holds.
type FileFacts struct {
	File   string            `json:"file"`
	Format fileformat.Format `json:"format,omitempty"`
	Group  string            `json:"group,omitempty"` // "scalar" for φ⁴
	Size   []int             `json:"size,omitempty"`
}

func describeFile(path string, h config.Header) FileFacts {
	return FileFacts{path, h.Format, h.Shape.Group(), h.Shape.Size}
}

// A holder has room for one configuration of a file, spread over as many ranks as its extents allow.
// The other ranks idle, and have no team.
type holder struct {
	*Machine
	shape       config.Shape
	ranks       comm.Comm // that share the lattice, or that idle
	team        *action.Team
	space       *action.Space
	U           action.Field
	fingerprint *measure.Fingerprint // nil for a scalar field
}

// newHolder lets prepare add programs and fields, and then refuses a shape that does not fit in memory. Collective.
func (m *Machine) newHolder(shape config.Shape, prepare func(*action.Space)) (*holder, error) {
	switch {
	case len(shape.Size) < 2 || slices.Min(shape.Size) < 2:
		return nil, fmt.Errorf("it holds %v, and latflow needs 2 to 4 extents of at least 2", shape)
	case shape.N > params.MaxN || shape.Volume() > params.MaxVolume:
		return nil, fmt.Errorf("it holds %v, and the limits are N = %d and %d sites", shape, params.MaxN, int64(params.MaxVolume))
	}
	w := workload{lattice: decomp.NewLattice(shape.Size...), group: fields.Group{N: max(shape.N, 1), Special: shape.Special}, scalar: shape.N == 0, samples: 1}
	grid := decomp.Extents(nil)
	for blocks := min(m.World.Size(), w.lattice.Volume()/(sitesPerThread/8)); blocks > 1; blocks-- {
		if found, ok := decomp.ChooseGrid(w.lattice, blocks); ok {
			grid = found
			break
		}
	}
	w.grid = grid[:w.lattice.Dims]
	idle := m.World.Rank() >= decomp.Volume(grid)
	h := &holder{Machine: m, shape: shape, ranks: m.World.Split(int(vote(idle)), m.World.Rank())}
	var err error
	if !idle {
		working := *m
		working.World = h.ranks
		if h.team, err = working.team(w); err == nil {
			err = h.setUp(prepare)
		}
	}
	if err := comm.Agree(m.World, err); err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *holder) setUp(prepare func(*action.Space)) error {
	h.space = h.team.Members[0]
	if h.U = h.space.NewConfiguration(); h.shape.N > 0 {
		h.fingerprint = measure.NewFingerprint(h.space)
	}
	if prepare != nil {
		prepare(h.space)
	}
	if bytes := h.team.Bytes(); bytes > h.Memory {
		return fmt.Errorf("%v needs about %s of memory on each rank, which has %s: use more nodes", h.shape, memory.Size(bytes), memory.Size(h.Memory))
	}
	return nil
}

func (h *holder) close() {
	if h.team != nil {
		h.team.Close()
	}
	h.ranks.Free()
}

// A reader reads files one after another, and keeps its memory while their shape stays the same.
type reader struct {
	*Machine
	prepare func(*action.Space)
	holder  *holder
}

// readHeader opens a file only for that. Collective.
func (m *Machine) readHeader(path string) (config.Header, error) {
	return m.readHeaderWith(path, m.Hints)
}

func (m *Machine) readHeaderWith(path string, hints config.Hints) (config.Header, error) {
	file, err := config.OpenWith(m.World, path, hints)
	if err != nil {
		return config.Header{}, err
	}
	file.Close()
	return file.Header, nil
}

// withoutSidecars leaves out the ".info" files that MILC writes beside its configurations, unless there are no others. Collective.
func (m *Machine) withoutSidecars(paths []string) []string {
	kept := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if filepath.Ext(path) != ".info" {
			return false
		}
		_, err := m.readHeader(path)
		return err != nil
	})
	if len(kept) == 0 {
		return paths
	}
	return kept
}

// read reads and checks a file of the given shape, and calls use on the ranks that hold it, rank 0 among them. Collective.
func (r *reader) read(path string, shape config.Shape, use func(*holder, reading) error) (err error) {
	if r.holder == nil || r.holder.shape.String() != shape.String() {
		r.close()
		if r.holder, err = r.newHolder(shape, r.prepare); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if h := r.holder; h.team != nil {
		var found reading
		if found, err = h.read(path); err == nil {
			err = use(h, found)
		}
	}
	return comm.Agree(r.World, err)
}

func (h *holder) read(path string) (reading, error) {
	file, err := config.OpenWith(h.ranks, path, config.Hints{Size: h.shape.Size, Axes: h.Hints.Axes})
	if err != nil {
		return reading{}, err
	}
	defer file.Close()
	if err := file.Match(h.shape); err != nil {
		return reading{}, fmt.Errorf("%s: %w", path, err)
	}
	return readConfiguration(file, path, h.space, h.fingerprint, h.U, 0, h.Threads)
}

func (r *reader) close() {
	if r.holder != nil {
		r.holder.close()
		r.holder = nil
	}
}

// A badRequest is a fault in the arguments of a command.
type badRequest struct{ error }

func (badRequest) ExitStatus() int { return 2 }
