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

// RunSheets takes each sheet through all the passes at once, if a worker can have whole sheets to itself.
func (b *Backend) RunSheets(s *action.SheetPasses, call action.Call) bool {
	pl, known := b.sheetPlans[s]
	if !known {
		l := b.layout
		leastColours := 1 << (l.Dims - 2) // each axis across the sheets has two or more
		const sheetsPerThread = 2         // with fewer, the shares of the threads are too uneven
		if sheets := l.Cell[2] * l.Cell[3] / leastColours; l.Grid[0]*l.Grid[1] == 1 && (b.Threads == 1 || sheets >= sheetsPerThread*b.Threads) {
			merged := &program.Program{Colour: s.Sheets}
			var colours []*program.Colour
			for _, p := range s.Passes {
				merged.Phases, merged.Depth = append(merged.Phases, p.Phases[0]), max(merged.Depth, p.Depth)
				colours = append(colours, p.Colour)
			}
			b.start()
			sweep := b.newSweep(merged)
			sweep.colours, sweep.wholeAxes = colours, 2
			pl = b.newPlan(sweep)
		}
		b.sheetPlans[s] = pl
	}
	if pl != nil {
		b.run(pl, call)
	}
	return pl != nil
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
		b.refresh(component{j.fields[read.Index], read.Component}, pl.Depth)
	}
	b.pool.Run(b.task)
	if pl.hasShell {
		b.halo.Finish()
		j.shell = true
		b.pool.Run(b.task)
	}
	for _, write := range pl.writes {
		b.changed(component{j.fields[write.Index], write.Component}, pl.Colour)
	}
	return b.reduce(b.workers, pl.Outputs)
}

// A component's ghosts are up to date to the depth that its field records,
// apart from the sites of the colour in Backend.stale, if that has one.
type component struct {
	*fields.Field
	index int
}

func (b *Backend) changed(c component, colour *program.Colour) {
	if colour == nil || b.stale[c] != nil {
		c.Fresh[c.index] = 0
	} else if c.Fresh[c.index] > 0 {
		b.stale[c] = colour
	}
}

func (b *Backend) refresh(c component, depth int) {
	data, reals := c.Data[c.index], c.Kind.Reals(c.Group)
	switch colour := b.stale[c]; {
	case c.Fresh[c.index] < depth:
		b.halo.Start(data, reals, depth)
	case colour != nil:
		b.halo.Refresh(data, reals, depth, colour)
	default:
		return
	}
	c.Fresh[c.index], b.stale[c] = depth, nil
}
