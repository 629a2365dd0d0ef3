package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/measure"
	"latflow/sampler"
)

// priorInput is what a session knows of prior.configs.
type priorInput struct {
	priorFiles   series
	checkedFiles int
}

// companions are the endings of files that lie beside configurations.
func companions() []string {
	return []string{".info", ".txt", ".md", ".log", ".out", ".csv", ".json", ".toml", ".xml", ".sh", ".md5", ".sha256"}
}

// listConfigurations returns the files of a folder, apart from hidden ones and companions.
func listConfigurations(dir string, hints config.Hints) (series, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return series{}, err
	}
	var paths []string
	for _, entry := range entries {
		name, path := strings.ToLower(entry.Name()), filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); name == weightsFile {
			return series{}, fmt.Errorf("%s marks these configurations as weighted, so they are no ensemble to start from", path)
		} else if (err != nil || !info.IsDir()) && name[0] != '.' && name != "readme" && !slices.Contains(companions(), filepath.Ext(name)) {
			paths = append(paths, path)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, jobFile)); err == nil {
		if _, err := os.Stat(filepath.Join(dir, configsDir)); err == nil {
			return series{}, fmt.Errorf("%s is the folder of a run; its configurations are in %s", dir, filepath.Join(dir, configsDir))
		}
	}
	if paths == nil {
		return series{}, fmt.Errorf("%s holds no configurations", dir)
	}
	return arrange(paths, hints)
}

// preparePrior refuses a prior that does not fit the job. It lists the prior's files, and settles the count. Collective.
func (s *session) preparePrior() error {
	job := s.job
	if !job.Prior.Set {
		return nil
	}
	if err := s.checkPriorModel(); err != nil || job.Prior.Chain() {
		return err
	}
	files, err := comm.FromRoot(s.World, func() (series, error) { return listConfigurations(job.Prior.Configs, s.hints()) })
	if err != nil {
		return s.blame("prior.configs", err)
	}
	s.priorFiles = files
	want := theoryName(s.priorTheory())
	switch job.Sample.Count = cmp.Or(job.Sample.Count, len(files.Paths)); {
	case files.Theory != "" && files.Theory != want:
		return s.refuse("prior.beta", "the files of %s were drawn for %s, and the prior is %s", job.Prior.Configs, files.Theory, want)
	case job.Sample.Count > len(files.Paths):
		return s.refuse("sample.count", "is %d, but %s holds %s; leave it out, to take them all", job.Sample.Count, job.Prior.Configs, phrase.Count(len(files.Paths), "configuration"))
	}
	return nil
}

// samePlaquette covers what the projection onto the group changes in a file of single precision.
const samePlaquette = 1e-6

func (s *session) otherPriorFiles(difference string) error {
	return s.refuse("prior.configs", "%s: put the run's files back, or choose another folder with --out", difference)
}

// checkPriorFiles reads all files that the run will take, and refuses them unless they are sound and
// of the prior's coupling, and those that it has taken already. A run that is only resumed, with the files in their place, has done so before. Collective.
func (s *session) checkPriorFiles() error {
	if s.job.Prior.Configs == "" {
		return nil
	}
	count := s.job.Sample.Count
	var taken []float64 // on rank 0, the plaquettes of the files that have a row
	if saved, _ := readCheckpoint(s.World, s.folder.path(checkpointFile)); saved != nil && s.folder.priorConfigs != "" {
		if saved.CheckedFiles >= count && s.folder.priorConfigs == s.job.Prior.Configs {
			s.checkedFiles = saved.CheckedFiles
			return nil
		}
		count = max(count, min(saved.Rows, len(s.priorFiles.Paths)))
		if s.root() && saved.Rows > 0 {
			if history, err := readTable(s.folder.path(historyFile), saved.Rows); err == nil { // resuming reports any damage
				taken = history.Column("prior_plaquette")
			}
		}
	}
	var thermometer *thermometer
	r := &reader{Machine: s.Machine, prepare: func(space *action.Space) { thermometer = s.newThermometer(space) }}
	defer r.close()
	var readings []temperature
	s.Progress.Stage("checking the prior's files", 0, count)
	for i, path := range s.priorFiles.Paths[:count] {
		var plaquette float64
		header, err := s.readHeaderWith(path, s.hints())
		if err == nil && header.Shape.Volume() != s.job.Shape().Volume() {
			err = fmt.Errorf("%s holds %v, and the job is for %v", path, header.Shape, s.job.Shape())
		}
		if err == nil {
			err = r.read(path, s.job.Shape(), func(h *holder, found reading) error {
				readings = append(readings, thermometer.read(h.U, s.job.Prior.Beta, found.plaquette))
				plaquette = found.plaquette
				return nil
			})
		}
		if err == nil && comm.Any(s.World, i < len(taken) && math.Abs(plaquette-taken[i]) > samePlaquette) {
			err = s.otherPriorFiles(path + " is not the configuration that the run has taken in that place")
		}
		if err != nil {
			return s.blame("prior.configs", err)
		}
		if err := s.OnRoot(func() error { return s.checkCoupling(path+" has", readings[i:], []int{0}) }); err != nil {
			return s.blame("prior.beta", err)
		}
		if s.Progress.Advance(i + 1); s.Stop != nil && comm.Any(s.World, s.Stop()) {
			return ErrStopped
		}
	}
	s.checkedFiles = count
	return s.blame("prior.beta", s.OnRoot(func() error {
		var plaquettes []float64
		for _, r := range readings {
			plaquettes = append(plaquettes, r.plaquette)
		}
		chains, _ := separateChains(s.priorFiles.Chains[:count], [][]float64{plaquettes}) // the analysis reports a fault
		return s.checkCoupling("the files of "+s.job.Prior.Configs+" have", readings, chains)
	}))
}

// A filePrior is the prior of a folder.
type filePrior struct {
	*session
	ensemble *ensemble
	meters   []measure.Meter
	failure  error
	state    struct {
		Next int
		// Names is a checksum of the names of the files before that.
		Names uint32
	}
}

func (s *session) newFilePrior(e *ensemble) *filePrior {
	f := &filePrior{session: s, ensemble: e}
	for _, space := range e.team.Members {
		f.meters = append(f.meters, s.bindMeter(space))
	}
	return f
}

func (f *filePrior) Warm() bool                    { return true }
func (f *filePrior) Warmup() sampler.Warmup        { return sampler.Warmup{} }
func (f *filePrior) Chains() (int, []action.Field) { return 0, nil }
func (f *filePrior) MarshalJSON() ([]byte, error)  { return json.Marshal(f.state) }

// addNames extends a checksum over some of the files, with their chains.
func (f *filePrior) addNames(sum uint32, from, to int) uint32 {
	for i := from; i < to; i++ {
		sum = crc32.Update(sum, crc32.IEEETable, fmt.Append(nil, filepath.Base(f.priorFiles.Paths[i]), "/", f.priorFiles.Chains[i], "/"))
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
		for i := range f.priorFiles.Chains {
			f.priorFiles.Chains[i] = i % chains
		}
	}
	return true
}

func (f *filePrior) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, &f.state); err != nil {
		return err
	}
	if f.state.Next <= len(f.priorFiles.Paths) && f.addNames(0, 0, f.state.Next) != f.state.Names {
		clear(f.priorFiles.Chains) // the run may have begun with files that showed no chains; the analysis separates those
	}
	if f.state.Next > len(f.priorFiles.Paths) || !f.keepsChains() {
		return f.otherPriorFiles(fmt.Sprintf("%s no longer begins with the %s that the run has taken, in the same chains", f.job.Prior.Configs, phrase.Count(f.state.Next, "file")))
	}
	return nil
}

// Draw reads the next files. If one fails, all ranks keep its error.
func (f *filePrior) Draw(into []action.Field, limit int) (rows [][]float64) {
	e, first := f.ensemble, f.state.Next
	paths := f.priorFiles.Paths[first : first+min(limit, f.priorRound())]
	failures := make([]error, len(into))
	measured := e.team.Collect(len(paths), len(f.meters[0].Names()), func(m int, rows [][]float64) {
		space := e.team.Members[m]
		space.Cold(into[m]) // for the places that no file takes
		for place := 0; place < len(rows) && e.team.First(m)+place < len(paths) && failures[m] == nil; place++ {
			failures[m] = f.readInto(paths[e.team.First(m)+place], m, into[m], place)
		}
		space.Unitarize(into[m])
		f.meters[m].Measure(into[m], rows)
	})
	if f.failure = comm.Agree(f.World, cmp.Or(failures...)); f.failure != nil {
		return nil
	}
	for i, values := range measured {
		rows = append(rows, append([]float64{float64(first + i), float64(f.priorFiles.Chains[first+i]), 1}, values...))
	}
	f.state.Next, f.state.Names = first+len(paths), f.addNames(f.state.Names, first, first+len(paths))
	return rows
}

func (f *filePrior) readInto(path string, member int, U action.Field, place int) error {
	file, err := config.OpenWith(f.ensemble.lattices(), path, f.hints())
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Match(f.job.Shape()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	_, err = readConfiguration(file, path, f.ensemble.team.Members[member], f.ensemble.fingerprints[member], U, place, f.Threads)
	return err
}
