package run

import (
	"fmt"
	"os"
	"path/filepath"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/memory"
	"latflow/io/config"
	"latflow/io/state"
	"latflow/measure"
	"latflow/params"
	"latflow/sampler"
)

// unitarityTolerance is the furthest that the links of a file may lie from their group.
// Single precision leaves about 1e-6.
const unitarityTolerance = 1e-4

func (s *session) configOptions() config.Options {
	out := s.job.Output
	return config.Options{Shape: s.shape(), Format: config.Format(out.Configs), Precision: out.Precision, Compress: out.Compress,
		Label: theoryName(s.job.Theory), Overwrite: true, Threads: s.Threads}
}

// saveConfiguration writes one step's file. It is collective over the ranks that share the lattice.
func (s *session) saveConfiguration(e *ensemble, member int, U action.Field, held sampler.Held) error {
	if err := comm.Agree(e.lattices(), os.MkdirAll(s.folder.path(configsDir), 0o777)); err != nil {
		return err
	}
	name := fmt.Sprintf("%010d%s", held.Index, s.configOptions().Extension())
	return e.write(filepath.Join(s.folder.path(configsDir), name), s.configOptions(), member, U, held)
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

// checkStart refuses a sample.start of another group or size.
func (s *session) checkStart() error {
	if s.job.Sample.Start != params.StartFromFile {
		return nil
	}
	if saved, _ := readCheckpoint(s.World, filepath.Join(s.job.Output.Dir, checkpointFile)); saved != nil && saved.Rows > 0 {
		return nil // the file has served, and may be gone
	}
	file, err := config.Open(s.World, s.job.Sample.StartFile)
	if err != nil {
		return s.blame("sample.start", err)
	}
	defer file.Close()
	if err := file.Match(s.shape()); err != nil {
		return s.refuse("sample.start", "%s: %v", s.job.Sample.StartFile, err)
	}
	return nil
}

// readStart starts all chains of a member from the job's file.
func (s *session) readStart(e *ensemble, member int, U action.Field) error {
	space := e.team.Members[member]
	var fingerprint *measure.Fingerprint
	if e.fingerprints != nil {
		fingerprint = e.fingerprints[member]
	}
	for sample := range space.Samples() {
		file, err := config.Open(e.lattices(), s.job.Sample.StartFile)
		if err != nil {
			return err
		}
		_, err = readConfiguration(file, s.job.Sample.StartFile, space, fingerprint, U, sample, s.Threads)
		file.Close()
		if err != nil {
			return err
		}
	}
	space.Unitarize(U)
	return nil
}

// readConfiguration fills one sample, and checks it against its group and the file's header.
// The fingerprint is nil for a scalar field.
func readConfiguration(file *config.File, path string, space *action.Space, fingerprint *measure.Fingerprint, U action.Field, sample, threads int) (config.Deviations, error) {
	deviations, err := file.Read(space.Host(U, sample), threads)
	if err != nil || fingerprint == nil {
		return deviations, err
	}
	if worst := max(deviations.Unitarity, deviations.Determinant); worst > unitarityTolerance {
		return deviations, fmt.Errorf("%s: the links are not in %v: some are off by %.2g", path, space.Group(), worst)
	}
	if err := file.Check(fingerprint.Of(U, sample)); err != nil {
		return deviations, fmt.Errorf("%s: %w", path, err)
	}
	return deviations, nil
}

// projectedDisk says how much the finished run will take.
func (s *session) projectedDisk(e *ensemble) string {
	const bytesPerNumber = 20
	job := s.job
	chains, _ := e.sampler.Chains()
	bytes := float64(state.Contents{Count: chains, Shape: s.shape()}.FileSize())
	bytes += float64(job.Sample.Count) * float64(len(e.sampler.Columns())) * bytesPerNumber
	if job.Output.Configs == params.NoConfigs {
		return "about " + memory.Size(bytes) + " on disk"
	}
	size, _ := s.configOptions().FileSize() // the job's format is known to hold its fields
	files := ceilDiv(ceilDiv(job.Sample.Count, job.Sample.Chains), job.Output.Every) * job.Sample.Chains
	return fmt.Sprintf("about %s on disk, with %s", memory.Size(bytes+float64(files)*float64(size)), counted(files, "configuration"))
}
