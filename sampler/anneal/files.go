package anneal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"path/filepath"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/archive"
	"latflow/measure/interleaving"
	"latflow/params"
	"latflow/sampler"
)

// Files are those of prior.configs.
type Files struct {
	archive.Series
	// checked counts those that Admit has found fit.
	checked int
}

// ListFiles finds those of prior.configs, if the job has that key, and settles its count. Collective.
func ListFiles(job *params.Job, world comm.Comm) (files *Files, err error) {
	if files = new(Files); job.Prior.Configs == "" {
		return files, nil
	}
	files.Series, err = comm.FromRoot(world, func() (archive.Series, error) {
		paths, err := runfolder.ListConfigurations(job.Prior.Configs)
		if err != nil {
			return archive.Series{}, err
		}
		return archive.Arrange(paths, config.Hints{Size: job.Lattice.Size})
	})
	if err != nil {
		return files, job.Blame("prior.configs", err)
	}
	count, want := len(files.Paths), job.PriorTheory().String()
	switch job.Sample.Count = cmp.Or(job.Sample.Count, count); {
	case files.Theory != "" && files.Theory != want:
		return files, job.Refuse("prior.beta", "the files of %s were drawn for %s, and the prior is %s", job.Prior.Configs, files.Theory, want)
	case job.Sample.Count > count:
		return files, job.Refuse("sample.count", "is %d, but %s holds %s; leave it out, to take them all", job.Sample.Count, job.Prior.Configs, phrase.Count(count, "configuration"))
	}
	return files, nil
}

func (m *Method) otherFiles(difference string) error {
	return m.job.Refuse("prior.configs", "%s: put the run's files back, or choose another folder with --out", difference)
}

// filesToCheck counts the files that the run has taken or will take. That is 0 if it is only resumed, with the files in their place.
// On rank 0, it also gives the plaquettes of those that have a row.
func (m *Method) filesToCheck(in sampler.Inputs) (count int, taken []float64) {
	count, saved := m.job.Sample.Count, in.Saved
	if saved == nil || in.Folder.PriorConfigs == "" {
		return count, nil
	}
	if saved.CheckedFiles >= count && in.Folder.PriorConfigs == m.job.Prior.Configs {
		return 0, nil
	}
	if m.world.Rank() == 0 && saved.Rows() > 0 {
		if history, err := runfolder.ReadTable(in.Folder.Path(runfolder.HistoryFile), saved.Rows()); err == nil { // resuming reports any damage
			taken = history.Column(measure.PriorPrefix + measure.Plaquette)
		}
	}
	return max(count, min(saved.Rows(), len(m.files.Paths))), taken
}

// checkFiles reads the files, and refuses them unless they are sound, of the prior's coupling, and those that the run has taken. Collective.
func (m *Method) checkFiles(in sampler.Inputs) error {
	job := m.job
	count, taken := m.filesToCheck(in)
	if count == 0 {
		m.files.checked = in.Saved.CheckedFiles
		return nil
	}
	m.files.checked = count
	var thermometer *thermometer
	in.Reader.Prepare = func(space *action.Space) { thermometer = newThermometer(job.Theory, space) }
	readings, plaquettes := make([]temperature, count), make([]float64, count)
	in.Stage("checking the prior's files", 0, count)
	for i, path := range m.files.Paths[:count] {
		header, err := in.Reader.Header(path)
		if err == nil && header.Shape.Volume() != job.Shape().Volume() {
			err = fmt.Errorf("%s holds %v, and the job is for %v", path, header.Shape, job.Shape())
		}
		if err == nil {
			err = in.Reader.Read(path, job.Shape(), func(file archive.Loaded) error {
				readings[i], plaquettes[i] = thermometer.read(file.U, job.Prior.Beta, file.Plaquette), file.Plaquette
				return nil
			})
		}
		if err == nil && comm.Any(m.world, i < len(taken) && math.Abs(plaquettes[i]-taken[i]) > archive.SamePlaquette) {
			err = m.otherFiles(path + " is not the configuration that the run has taken in that place")
		}
		if err != nil {
			return job.Blame("prior.configs", err)
		}
		if err := comm.OnRoot(m.world, func() error { return m.checkCoupling(path+" has", readings[i:i+1], []int{0}) }); err != nil {
			return job.Blame("prior.beta", err)
		}
		if in.Advance(i + 1); in.Stop() {
			return sampler.ErrStopped
		}
	}
	return job.Blame("prior.beta", comm.OnRoot(m.world, func() error {
		chains, _ := interleaving.Separate(m.files.Chains[:count], [][]float64{plaquettes}) // the analysis reports a fault
		return m.checkCoupling("the files of "+job.Prior.Configs+" have", readings, chains)
	}))
}

// A filePrior is the prior of a folder.
type filePrior struct {
	method *Method
	team   *action.Team
	ports  []*archive.Port
	meters []measure.Meter
	state  struct {
		Next int
		// Names is a checksum of the names of the files before that.
		Names uint32
	}
}

func (f *filePrior) Warm() (bool, error)          { return true, nil }
func (f *filePrior) Warmup() sampler.Warmup       { return sampler.Warmup{} }
func (f *filePrior) Blocks() []fields.Block       { return nil }
func (f *filePrior) MarshalJSON() ([]byte, error) { return json.Marshal(f.state) }

// addNames extends a checksum over some of the files, with their chains.
func (f *filePrior) addNames(sum uint32, from, to int) uint32 {
	for i := from; i < to; i++ {
		sum = crc32.Update(sum, crc32.IEEETable, fmt.Append(nil, filepath.Base(f.method.files.Paths[i]), "/", f.method.files.Chains[i], "/"))
	}
	return sum
}

// keepsChains reports whether the files begin with the names that the run has taken. Files that have
// left their run's folder may no longer show their chains, and then go on alternating as those did.
func (f *filePrior) keepsChains() bool {
	const mostChains = 1024 // bounds the time of a refusal
	for chains := 1; f.addNames(0, 0, f.state.Next) != f.state.Names; chains++ {
		// Files that were all of different chains leave their number open.
		if chains >= min(f.state.Next, mostChains) {
			return false
		}
		for i := range f.method.files.Chains {
			f.method.files.Chains[i] = i % chains
		}
	}
	return true
}

func (f *filePrior) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, &f.state); err != nil {
		return err
	}
	if f.state.Next <= len(f.method.files.Paths) && f.addNames(0, 0, f.state.Next) != f.state.Names {
		clear(f.method.files.Chains) // the run may have begun with files that showed no chains; the analysis separates those
	}
	if f.state.Next > len(f.method.files.Paths) || !f.keepsChains() {
		return f.method.otherFiles(fmt.Sprintf("%s no longer begins with the %s that the run has taken, in the same chains", f.method.job.Prior.Configs, phrase.Count(f.state.Next, "file")))
	}
	return nil
}

// draw reads the next files.
func (f *filePrior) draw(into []action.Field, limit int) (rows [][]float64, err error) {
	first := f.state.Next
	paths := f.method.files.Paths[first : first+min(limit, f.method.round())]
	failures := make([]error, len(into))
	measured := f.team.Collect(len(paths), len(f.meters[0].Names()), func(m int, rows [][]float64) {
		space := f.team.Members[m]
		space.Cold(into[m]) // for the places that no file takes
		for place := 0; place < len(rows) && f.team.First(m)+place < len(paths) && failures[m] == nil; place++ {
			_, failures[m] = f.ports[m].Read(paths[f.team.First(m)+place], config.Hints{}, into[m], place)
		}
		space.Unitarize(into[m])
		f.meters[m].Measure(into[m], rows)
	})
	if err := comm.Agree(f.method.world, cmp.Or(failures...)); err != nil {
		return nil, err
	}
	for i, values := range measured {
		rows = append(rows, append([]float64{float64(first + i), float64(f.method.files.Chains[first+i]), 1}, values...))
	}
	f.state.Next, f.state.Names = first+len(paths), f.addNames(f.state.Names, first, first+len(paths))
	return rows, nil
}
