package cli

import (
	"path/filepath"
	"slices"
	"strconv"

	"latflow/flow"
	"latflow/io/runfolder"
	"latflow/params"
	"latflow/run"
)

type jobArguments struct {
	Job string   `arg:"" name:"JOB.toml" help:"The job file."`
	Set []string `sep:"none" placeholder:"KEY=VALUE" help:"Change a key of the job, as in --set theory.beta=5. May be repeated."`
}

type runArguments struct {
	jobArguments
	Out       string    `placeholder:"DIR" help:"The run folder. The default is runs/NAME, after the job file."`
	TimeLimit timeLimit `placeholder:"TIME" help:"Save and stop, with status 75, before this much time has passed: 90s, 1h30m, or Slurm's 1-12:00:00."`
}

func (r *runArguments) load(a *app) (*params.Job, error) {
	sets := r.Set
	if r.Out != "" {
		sets = append(slices.Clip(sets), "output.dir="+strconv.Quote(r.Out))
	}
	return a.Load(r.Job, sets)
}

func (r *runArguments) run(a *app, interrupts *interrupts, options run.Options) error {
	options = r.options(a, interrupts, options)
	job, err := r.load(a)
	if err != nil {
		return err
	}
	if a.world.Bound && a.Threads == 1 {
		job.Notes = append(job.Notes, "the launcher has bound each rank to one core; for threads, give mpirun --bind-to none")
	}
	summary, err := a.Run(job, options)
	if err != nil {
		return err
	}
	if options.Sample {
		return a.OnRoot(func() error { return a.showRun(summary) })
	}
	result, err := a.inspect(filepath.Join(job.Output.Dir, runfolder.ModelFile), nil)
	if err != nil {
		return err
	}
	if result.Long { // that is left to inspect
		result.Description = flow.Description{Parameters: result.Parameters}
	}
	return a.print(result)
}

// options connects a run to the terminal, the signals and the clock.
func (r *runArguments) options(a *app, interrupts *interrupts, options run.Options) run.Options {
	interrupts.catchAll(a.stderr)
	options.Progress, options.Stop, options.Deadline = a.progress, interrupts.seen.Load, r.TimeLimit.deadline(interrupts.began)
	return options
}

type runCommand struct{ runArguments }

func (c *runCommand) Run(a *app, i *interrupts) error {
	return c.run(a, i, run.Options{Train: true, Sample: true})
}

type trainCommand struct{ runArguments }

func (c *trainCommand) Run(a *app, i *interrupts) error { return c.run(a, i, run.Options{Train: true}) }

type sampleCommand struct{ runArguments }

func (c *sampleCommand) Run(a *app, i *interrupts) error {
	return c.run(a, i, run.Options{Sample: true})
}
