package anneal

import (
	"cmp"
	"fmt"
	"math"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure/archive"
	"latflow/measure/interleaving"
	"latflow/params"
	"latflow/sampler"
)

// ListFiles finds those of prior.configs, if the job has that key, and settles its count. Collective.
func ListFiles(job *params.Job, world comm.Comm) (files archive.Series, err error) {
	if job.Prior.Configs == "" {
		return files, nil
	}
	files, err = comm.FromRoot(world, func() (archive.Series, error) {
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

// samePlaquette covers what the projection onto the group changes in a file of single precision.
const samePlaquette = 1e-6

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
			taken = history.Column("prior_plaquette")
		}
	}
	return max(count, min(saved.Rows(), len(m.files.Paths))), taken
}

// checkFiles reads the files, and refuses them unless they are sound, of the prior's coupling, and those that the run has taken. Collective.
func (m *Method) checkFiles(in sampler.Inputs) error {
	job := m.job
	count, taken := m.filesToCheck(in)
	if count == 0 {
		return nil
	}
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
		if err == nil && comm.Any(m.world, i < len(taken) && math.Abs(plaquettes[i]-taken[i]) > samePlaquette) {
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
