package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/memory"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/measure"
	"latflow/params"
	"latflow/sampler"
)

// unitarityTolerance is the furthest that the links of a file may lie from their group.
// Single precision leaves about 1e-6.
const unitarityTolerance = 1e-4

func (s *session) configOptions() config.Options {
	out := s.job.Output
	return config.Options{Shape: s.job.Shape(), Format: out.Configs, Precision: out.Precision, Compress: out.Compress,
		Label: s.label(), Overwrite: true, Threads: s.Threads}
}

// saveConfiguration writes one step's file. It is collective over the ranks that share the lattice.
func (s *session) saveConfiguration(e *ensemble, member int, U action.Field, held sampler.Held) error {
	if err := comm.Agree(e.lattices(), os.MkdirAll(s.folder.path(configsDir), 0o777)); err != nil {
		return err
	}
	return e.write(filepath.Join(s.folder.path(configsDir), s.configurationName(held.Index)), s.configOptions(), member, U, held)
}

func (s *session) configurationName(index int) string {
	return fmt.Sprintf("%010d%s", index, s.configOptions().Extension())
}

// lattices returns the communicator of the ranks that share a member's lattices. Members
// that have theirs alone work in parallel, and MPI is only for the main thread.
func (e *ensemble) lattices() comm.Comm {
	if e.team.Within.Size() == 1 {
		return comm.Self()
	}
	return e.team.Within
}

func (e *ensemble) write(path string, options config.Options, member int, U action.Field, held sampler.Held) error {
	options.Sequence = int64(held.Index) + 1
	if e.fingerprints != nil {
		options.Plaquette, options.LinkTrace = e.fingerprints[member].Of(U, held.Sample)
	}
	return config.Write(e.lattices(), path, e.team.Members[member].Host(U, held.Sample), options)
}

// hints give the job's extents to a start or a prior's file that states none.
func (s *session) hints() config.Hints { return config.Hints{Size: s.job.Lattice.Size} }

// checkStart refuses a sample.start of another group or size.
func (s *session) checkStart() error {
	if s.job.Sample.Start != params.StartFromFile {
		return nil
	}
	if saved, _ := readCheckpoint(s.World, filepath.Join(s.job.Output.Dir, checkpointFile)); saved != nil && saved.Warm {
		return nil // the file has served, and may be gone
	}
	file, err := config.OpenWith(s.World, s.job.Sample.StartFile, s.hints())
	if err != nil {
		return s.blame("sample.start", err)
	}
	defer file.Close()
	if err := file.Match(s.job.Shape()); err != nil {
		return s.refuse("sample.start", "%s: %v", s.job.Sample.StartFile, err)
	}
	return nil
}

// readStart starts all chains of a member from the job's file.
func (s *session) readStart(e *ensemble, member int, U action.Field) (err error) {
	space := e.team.Members[member]
	defer func() {
		if err != nil {
			err = s.blame("sample.start", err)
			space.Cold(U) // the sampler takes a step before the error is shared
		}
	}()
	var fingerprint *measure.Fingerprint
	if e.fingerprints != nil {
		fingerprint = e.fingerprints[member]
	}
	for sample := range space.Samples() {
		file, err := config.OpenWith(e.lattices(), s.job.Sample.StartFile, s.hints())
		if err != nil {
			return err
		}
		if err = file.Match(s.job.Shape()); err == nil {
			_, err = readConfiguration(file, s.job.Sample.StartFile, space, fingerprint, U, sample, s.Threads)
		}
		file.Close()
		if err != nil {
			return err
		}
	}
	space.Unitarize(U)
	return nil
}

// A reading is what the links of a file were found to be.
type reading struct {
	config.Deviations
	plaquette, linkTrace float64
}

// readConfiguration fills one sample, and checks it against its group and the file's header.
// The fingerprint is nil for a scalar field.
func readConfiguration(file *config.File, path string, space *action.Space, fingerprint *measure.Fingerprint, U action.Field, sample, threads int) (r reading, err error) {
	if r.Deviations, err = file.Read(space.Host(U, sample), threads); err != nil || fingerprint == nil {
		return r, err
	}
	if worst := max(r.Unitarity, r.Determinant); worst > unitarityTolerance {
		return r, fmt.Errorf("%s: the links are not in %v: some are off by %.2g", path, space.Group(), worst)
	}
	r.plaquette, r.linkTrace = fingerprint.Of(U, sample)
	if err := file.Check(r.plaquette, r.linkTrace); err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// configurationIndex is the index in the name of a saved configuration.
func configurationIndex(name string) (index int, ok bool) {
	digits, _, _ := strings.Cut(name, ".")
	index, err := strconv.Atoi(digits)
	return index, err == nil && digits == fmt.Sprintf("%010d", index)
}

// savedConfigurations gives the paths of the files that the run has saved, by index.
func (s *session) savedConfigurations() (map[int]string, error) {
	entries, err := os.ReadDir(s.folder.path(configsDir))
	if errors.Is(err, fs.ErrNotExist) || s.job.Output.Configs == params.NoConfigs {
		return nil, nil
	}
	paths := map[int]string{}
	for _, entry := range entries {
		if index, ok := configurationIndex(entry.Name()); ok && entry.Name() == s.configurationName(index) {
			paths[index] = filepath.Join(s.folder.path(configsDir), entry.Name())
		}
	}
	return paths, err
}

// dropStaleConfigurations removes the files of steps that the run has gone back on.
func (s *session) dropStaleConfigurations() error {
	paths, err := s.savedConfigurations()
	for index, path := range paths {
		if index >= max(s.saved.Rows, s.saved.Redrawn) {
			err = cmp.Or(err, os.Remove(path))
		}
	}
	return err
}

// projectedDisk says how much the finished run will take.
func (s *session) projectedDisk(e *ensemble) string {
	const bytesPerNumber = 20
	job := s.job
	bytes := float64(s.checkpointSize(e))
	bytes += float64(job.Sample.Count) * float64(len(e.sampler.Columns())) * bytesPerNumber
	if job.Output.Configs == params.NoConfigs {
		return "about " + memory.Size(bytes) + " on disk"
	}
	size, _ := s.configOptions().FileSize() // the job's format is known to hold its fields
	files := ceilDiv(ceilDiv(job.Sample.Count, job.Sample.Chains), job.Output.Every) * job.Sample.Chains
	return fmt.Sprintf("about %s on disk, with %s", memory.Size(bytes+float64(files)*float64(size)), phrase.Count(files, "configuration"))
}
