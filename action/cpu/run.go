package cpu

import (
	"latflow/action"
	"latflow/action/program"
	"latflow/fields"
)

// A job is what the workers are doing.
type job struct {
	plan   *plan
	call   action.Call
	fields [program.MaxFields]*fields.Field
	shell  bool // the boxes that need ghosts, rather than those that do not
}

// Run runs a program.
func (b *Backend) Run(p *program.Program, call action.Call) []float64 {
	if b.plans[p] == nil {
		b.Prepare(p)
		b.start()
		b.plans[p] = b.newPlan(b.newSweep(p))
	}
	return b.run(b.plans[p], call)
}

// run does the sites that need no ghosts first, while the halo is on its way.
func (b *Backend) run(pl *plan, call action.Call) []float64 {
	j := &b.current
	j.plan, j.call, j.shell = pl, call, false
	for i, f := range call.Fields {
		if f != nil {
			j.fields[i] = b.use(f)
		}
	}
	for _, read := range pl.ghostReads {
		f := j.fields[read.Index]
		for _, side := range read.sides {
			b.halo.Need(&f.Ghosts[read.Component], f.Data[read.Component], f.Kind.Reals(f.Group), side)
		}
	}
	b.halo.Start()
	b.pool.Run(b.task)
	b.halo.Finish()
	if pl.hasShell {
		j.shell = true
		b.pool.Run(b.task)
	}
	for _, write := range pl.writes {
		j.fields[write.Index].Ghosts[write.Component].Changed(pl.Colour)
	}
	return b.reduce(b.workers, pl.Outputs)
}
