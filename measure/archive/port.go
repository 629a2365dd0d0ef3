// Package archive moves configurations between files and the engine, checks them on the way,
// and finds the Markov chains that a list of files holds.
package archive

import (
	"fmt"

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
