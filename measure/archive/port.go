// Package archive moves configurations between files and the engine, checks them on the way,
// and finds the Markov chains that a list of files holds.
package archive

import (
	"fmt"
	"path/filepath"
	"slices"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/io/config"
	"latflow/measure"
	"latflow/params"
)

// unitarityTolerance is the furthest that the links of a file may lie from their group.
// Single precision leaves about 1e-6.
const unitarityTolerance = 1e-4

// SamePlaquette is how far the plaquette of one configuration may move, by single precision or by other kernels.
const SamePlaquette = 1e-6

// A Port reads and writes the samples of one member of a team. Its methods are collective over the ranks that share those.
type Port struct {
	Space *action.Space
	Ranks comm.Comm

	shape       params.Shape
	threads     int
	fingerprint *measure.Fingerprint // nil unless the configurations are gauge fields
}

// NewPorts returns a port for each member of a team whose configurations have the given shape.
func NewPorts(team *action.Team, shape params.Shape, threads int) (ports []*Port) {
	for _, space := range team.Members {
		p := &Port{Space: space, Ranks: team.Lattices(), shape: shape, threads: threads}
		if space.HasLinks() {
			p.fingerprint = measure.NewFingerprint(space)
		}
		ports = append(ports, p)
	}
	return ports
}

// A Reading is what the links of a file were found to be.
type Reading struct {
	config.Deviations
	Plaquette, LinkTrace float64
}

// Averages gives the values by which headers identify a gauge field. Any other configuration has zeros.
func (p *Port) Averages(U action.Field, sample int) (plaquette, linkTrace float64) {
	if p.fingerprint == nil {
		return 0, 0
	}
	return p.fingerprint.Of(U, sample)
}

// Read fills one sample, and checks it against its group and the file's header.
func (p *Port) Read(path string, hints config.Hints, U action.Field, sample int) (r Reading, err error) {
	hints.Size = p.shape.Size
	file, err := config.Open(p.Ranks, path, hints)
	if err != nil {
		return r, err
	}
	defer file.Close()
	return p.read(file, path, U, sample)
}

func (p *Port) read(file *config.File, path string, U action.Field, sample int) (r Reading, err error) {
	if err := file.Match(p.shape); err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	if r.Deviations, err = file.Read(p.Space.Host(U, sample), p.threads); err != nil {
		return r, err
	}
	if worst := max(r.Unitarity, r.Determinant); p.shape.N > 0 && worst > unitarityTolerance {
		return r, fmt.Errorf("%s: the links are not in %v: some are off by %.2g", path, p.Space.Group(), worst)
	}
	r.Plaquette, r.LinkTrace = p.Averages(U, sample)
	if err := file.Check(r.Plaquette, r.LinkTrace); err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Write writes one sample, with its averages in the header.
func (p *Port) Write(path string, options config.Options, U action.Field, sample int) error {
	options.Threads = p.threads
	options.Plaquette, options.LinkTrace = p.Averages(U, sample)
	return config.Write(p.Ranks, path, p.Space.Host(U, sample), options)
}

// Room is the machine on which files are read.
type Room interface {
	// Spread makes a team for one configuration, which is nil on ranks that idle. Rank 0 never does. Collective.
	Spread(shape params.Shape) (*action.Team, error)
	// Fits fails, with words that follow a subject, if a rank has no room for so many bytes.
	Fits(bytes float64) error
}

// A Reader reads files one after another, and keeps its memory while their shape stays the same. Its methods are collective.
type Reader struct {
	Room    Room
	World   comm.Comm
	Threads int
	// Hints describe the files that do not describe themselves.
	Hints config.Hints
	// Prepare, if not nil, adds programs and fields to each new space.
	Prepare func(*action.Space)

	shape string       // for which there is room, or ""
	team  *action.Team // nil on a rank that idles
	port  *Port
	field action.Field

	// The file is that of the last Header, until it is read.
	file *config.File
	path string
}

// A Loaded configuration is the first sample of U.
type Loaded struct {
	*Port
	Reading
	U action.Field
}

// Header opens a file, and keeps it open for a Read that follows, since to describe a file can take as long as to read it.
func (r *Reader) Header(path string) (header config.Header, err error) {
	r.closeFile()
	if r.file, err = config.Open(r.World, path, r.Hints); err != nil {
		return header, err
	}
	r.path = path
	return r.file.Header, nil
}

func (r *Reader) closeFile() {
	if r.file != nil {
		r.file.Close()
	}
	r.file, r.path = nil, ""
}

// WithoutSidecars leaves out the ".info" files that MILC writes beside its configurations, unless there are no others.
func (r *Reader) WithoutSidecars(paths []string) []string {
	kept := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if filepath.Ext(path) != ".info" {
			return false
		}
		_, err := r.Header(path)
		return err != nil
	})
	if len(kept) == 0 {
		return paths
	}
	return kept
}

// Read reads and checks a file of the given shape, and calls use on the ranks that hold it, rank 0 among them.
func (r *Reader) Read(path string, shape params.Shape, use func(Loaded) error) (err error) {
	defer r.closeFile()
	if r.shape != shape.String() {
		r.freeRoom()
		if err := comm.Agree(r.World, r.makeRoom(shape)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		r.shape = shape.String()
	}
	if r.team != nil {
		loaded := Loaded{Port: r.port, U: r.field}
		if r.file != nil && r.path == path && slices.Equal(r.file.Shape.Size, shape.Size) {
			loaded.Reading, err = r.port.read(r.file.On(r.port.Ranks), path, r.field, 0)
		} else {
			loaded.Reading, err = r.port.Read(path, r.Hints, r.field, 0)
		}
		if err == nil {
			err = use(loaded)
		}
	}
	return comm.Agree(r.World, err)
}

func (r *Reader) makeRoom(shape params.Shape) (err error) {
	switch onLattice := len(shape.Size) > 0; {
	case onLattice && (len(shape.Size) < 2 || slices.Min(shape.Size) < 2):
		return fmt.Errorf("it holds %v, and latflow needs 2 to 4 extents of at least 2", shape)
	case onLattice && shape.N > params.MaxN || shape.N > params.MaxMatrixN || shape.Volume() > params.MaxVolume:
		return fmt.Errorf("it holds %v, and the limits are N = %d and %d sites", shape, params.MaxN, int64(params.MaxVolume))
	}
	if r.team, err = r.Room.Spread(shape); r.team == nil {
		return err
	}
	r.port = NewPorts(r.team, shape, r.Threads)[0]
	if r.field = r.port.Space.NewConfiguration(); r.Prepare != nil {
		r.Prepare(r.port.Space)
	}
	if err := r.Room.Fits(r.team.Bytes()); err != nil {
		return fmt.Errorf("%v %w", shape, err)
	}
	return nil
}

// Close frees the memory and the file.
func (r *Reader) Close() {
	r.closeFile()
	r.freeRoom()
}

func (r *Reader) freeRoom() {
	if r.team != nil {
		r.team.Close()
	}
	r.shape, r.team = "", nil
}
