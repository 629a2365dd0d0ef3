package files

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/flow"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure/archive"
	"latflow/params"
	"latflow/run"
	"latflow/sampler"
)

// Replay draws one configuration of a flow run again, from the folder's job and model. In
// the run's own format the file has the bytes of a saved one. The folder is only read.
func (d Desk) Replay(dir string, index int, target Target, progress run.Progress) (Facts, error) {
	folder := runfolder.New(d.World, dir)
	job, err := d.Load(folder.Path(runfolder.JobFile), nil)
	switch {
	case err != nil:
		return Facts{}, err
	case job.Sample.Method.Local():
		return Facts{}, params.Usage("%s holds a run of %s, where each step needs all before it: only a flow can be replayed", dir, job.Sample.Method)
	case job.Prior.Set:
		return Facts{}, params.Usage("%s holds a run from a [prior], whose configurations have weights and need the prior's: only a flow from the Haar measure can be replayed", dir)
	case index < 0 || index >= job.Sample.Count:
		return Facts{}, params.Usage("--index must be from 0 to %d for %s", job.Sample.Count-1, dir)
	}
	job.Parallel.Grid, job.Parallel.Device = nil, params.CPU // the run's own may not suit this machine
	options := runfolder.ConfigOptions(job, index)
	if job.Output.Configs == params.NoConfigs {
		options.Format = ""
	}
	var inputs []string
	for _, name := range []string{runfolder.JobFile, runfolder.ModelFile, runfolder.HistoryFile, runfolder.CheckpointFile} {
		inputs = append(inputs, folder.Path(name))
	}
	if options, err = target.apply(d, options, inputs...); err != nil {
		return Facts{}, err
	}
	job.Output.Configs = options.Format
	r := replay{Desk: d, job: job, history: folder.Path(runfolder.HistoryFile), index: index}
	if r.flow, err = d.ownFlow(job, folder); err != nil {
		return Facts{}, err
	}
	if !job.Seed.Set || !job.Sample.Thermalize.Set || !r.flow.Calibrated() {
		return Facts{}, fmt.Errorf("%s holds no run that has begun to sample", dir)
	}
	return describe(target.Path, config.Header{Shape: options.Shape, Format: options.Format}), r.write(target.Path, options, progress)
}

// ownFlow takes the model from the job's folder, if the job has one.
func (d Desk) ownFlow(job *params.Job, folder *runfolder.Folder) (flow.Flow, error) {
	if !job.NeedsTraining() && job.Sample.Model == "" {
		return d.Builder(job).New()
	}
	own, _, err := d.Builder(job).Load(folder.Path(runfolder.ModelFile))
	return own, err
}

// A replay is that of one step of a job.
type replay struct {
	Desk
	job     *params.Job
	flow    flow.Flow
	history string // its path
	index   int
}

// recall looks the step up in the history. It gives the last row up to it that accepted its proposal,
// and the step's plaquette. Where the history does not tell, they are -1 and NaN. Collective.
func (r replay) recall() (accepted int, plaquette float64) {
	index, found := r.index, []float64{-1, math.NaN()}
	if r.Root() {
		if history, err := runfolder.ReadTable(r.history, index+1); err == nil && history.Len() == index+1 {
			if indices := history.Column("index"); indices != nil && slices.IsSorted(indices) && indices[index] == float64(index) {
				for row, yes := range history.Column("accepted") {
					if yes == 1 {
						found[0] = float64(row)
					}
				}
				if column := history.Column("plaquette"); column != nil {
					found[1] = column[index]
				}
			}
		}
	}
	found = comm.Gather(r.World, found)[0]
	return int(found[0]), found[1]
}

// samePlaquette is the tolerance of a replay. Other kernels change the last digits, and another model or seed the first.
const samePlaquette = 1e-6

func (r replay) write(path string, options config.Options, progress run.Progress) error {
	accepted, plaquette := r.recall()
	if accepted >= 0 {
		r.job.Sample.Count = 1 // all ranks and lanes work on the one lattice
	}
	method, place := sampler.Proposals{Job: r.job, Flow: r.flow}, r.Place(r.job)
	team, err := place.Team(method.Workload())
	if err != nil {
		return err
	}
	defer team.Close()
	chain, ports := method.Chain(team), archive.NewPorts(team, r.job.Shape(), r.Threads)
	if err := place.Fits("lattice.size", team.Bytes()); err != nil {
		return err
	}
	failures := make([]error, len(ports))
	write := func(member int, U action.Field, held []sampler.Held) {
		if drawn, _ := ports[member].Averages(U, held[0].Sample); math.Abs(drawn-plaquette) > samePlaquette {
			failures[member] = fmt.Errorf("step %d comes out with the plaquette %.9g, but %s has %.9g: the folder's files are not of one run", r.index, drawn, r.history, plaquette)
		} else {
			failures[member] = ports[member].Write(path, options, U, held[0].Sample)
		}
	}
	if accepted >= 0 {
		chain.VisitProposal(r.job.Sample.Thermalize.Value+accepted, r.index, write)
	} else {
		progress.Stage("running the chain up to that step", 0, r.index+1)
		chain.RunTo(r.index, progress.Advance)
		chain.Visit([]int{r.index}, write)
	}
	return comm.Agree(r.World, cmp.Or(failures...))
}
