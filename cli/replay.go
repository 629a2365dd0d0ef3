package cli

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/flow"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/archive"
	"latflow/params"
	"latflow/sampler"
)

type replayCommand struct {
	Dir   string `arg:"" name:"DIR" help:"The folder of a flow run. Its format and precision are the defaults."`
	Index int    `required:"" placeholder:"N" help:"The step, as in history.csv."`
	targetArguments
}

// Run draws one configuration of a flow run again, from the folder's job and model. In
// the run's own format the file has the bytes of a saved one. The folder is only read.
func (c *replayCommand) Run(a *app) error {
	dir, index, folder := c.Dir, c.Index, runfolder.New(a.World, c.Dir)
	job, err := a.Load(folder.Path(runfolder.JobFile), nil)
	switch {
	case err != nil:
		return err
	case job.Sample.Method.Local():
		return params.Usage("%s holds a run of %s, where each step needs all before it: only a flow can be replayed", dir, job.Sample.Method)
	case job.Prior.Set:
		return params.Usage("%s holds a run from a [prior], whose configurations have weights and need the prior's: only a flow from the Haar measure can be replayed", dir)
	case index < 0 || index >= job.Sample.Count:
		return params.Usage("--index must be from 0 to %d for %s", job.Sample.Count-1, dir)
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
	if options, err = c.apply(a, options, inputs...); err != nil {
		return err
	}
	job.Output.Configs = options.Format
	var own flow.Flow
	if job.NeedsTraining() || job.Sample.Model != "" {
		own, _, err = a.Builder(job).Load(folder.Path(runfolder.ModelFile))
	} else {
		own, err = a.Builder(job).New()
	}
	if err != nil {
		return err
	}
	if !job.Seed.Set || !job.Sample.Thermalize.Set || !own.Calibrated() {
		return fmt.Errorf("%s holds no run that has begun to sample", dir)
	}
	if err := c.redraw(a, sampler.Proposals{Job: job, Flow: own}, options); err != nil {
		return err
	}
	return a.print(written{describe(c.Out, config.Header{Shape: options.Shape, Format: options.Format})})
}

// recall looks the step up in the history. It gives the last row up to it that accepted its proposal,
// and the step's plaquette. Where the history does not tell, they are -1 and NaN. Collective.
func (c *replayCommand) recall(a *app) (accepted int, plaquette float64) {
	index, found := c.Index, []float64{-1, math.NaN()}
	if a.Root() {
		if history, err := runfolder.ReadTable(filepath.Join(c.Dir, runfolder.HistoryFile), index+1); err == nil && history.Len() == index+1 {
			if indices := history.Column(table.Index); indices != nil && slices.IsSorted(indices) && indices[index] == float64(index) {
				for row, yes := range history.Column(table.Accepted) {
					if yes == 1 {
						found[0] = float64(row)
					}
				}
				if column := history.Column(measure.Plaquette); column != nil {
					found[1] = column[index]
				}
			}
		}
	}
	found = comm.Gather(a.World, found)[0]
	return int(found[0]), found[1]
}

func (c *replayCommand) redraw(a *app, method sampler.Proposals, options config.Options) error {
	accepted, plaquette := c.recall(a)
	if accepted >= 0 {
		method.Job.Sample.Count = 1 // all ranks and lanes work on the one lattice
	}
	place := a.Place(method.Job)
	team, err := place.Team(method.Workload())
	if err != nil {
		return err
	}
	defer team.Close()
	replay, ports := method.Replay(team), archive.NewPorts(team, method.Job.Shape(), a.Threads)
	if err := place.Fits("lattice.size", team.Bytes()); err != nil {
		return err
	}
	failures := make([]error, len(ports))
	write := func(member int, U action.Field, held []sampler.Held) {
		if drawn, _ := ports[member].Averages(U, held[0].Sample); math.Abs(drawn-plaquette) > archive.SamePlaquette {
			failures[member] = fmt.Errorf("step %d comes out with the plaquette %.9g, but %s has %.9g: the folder's files are not of one run", c.Index, drawn, filepath.Join(c.Dir, runfolder.HistoryFile), plaquette)
		} else {
			failures[member] = ports[member].Write(c.Out, options, U, held[0].Sample)
		}
	}
	a.progress.Stage("running the chain up to that step", 0, c.Index+1)
	replay(c.Index, accepted, a.progress.Advance, write)
	return comm.Agree(a.World, cmp.Or(failures...))
}
