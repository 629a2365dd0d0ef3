package run

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

// A sampling is the loop that draws an ensemble and records it.
type sampling struct {
	*session
	*ensemble
	history, wilsonFlow, weights *csvLog
	open                         bool // the tables are
}

func wilsonFlowColumns() []string { return []string{"index", "t", "energy", "q"} }

func (s *session) sample() (*analysis.Summary, error) {
	s.recordFacts()
	s.control.charge(&s.saved.Facts.Seconds.Thermalize)
	if s.model != nil {
		// Since the model was written, nothing has happened that needs saving.
		if comm.Any(s.World, s.wantsStop()) {
			return nil, ErrStopped
		}
		calibrate := s.model.calibrate
		if s.job.Prior.Set {
			calibrate, s.saved.CheckedFiles = s.calibratePrior, s.checkedFiles
		}
		if err := calibrate(); err != nil {
			return nil, err
		}
	}
	e, err := s.newEnsemble()
	if err != nil {
		return nil, err
	}
	s.recordCores(e.team.Cores)
	err = (&sampling{session: s, ensemble: e}).run()
	e.team.Close()
	if err != nil {
		return nil, err
	}
	var summary *analysis.Summary
	err = s.folder.change(func() (err error) {
		summary, err = summarize(s.folder.dir, s.saved.Facts, s.saved.Rows, s.saved.FlowRows)
		return err
	})
	return summary, err
}

func (l *sampling) run() error {
	l.Progress.Note("%s, %s; %s", l.job.Sample.Method, describe(l.team), l.projectedDisk(l.ensemble))
	defer func() { l.history.close(); l.wilsonFlow.close(); l.weights.close() }()
	if err := l.resume(); err != nil {
		return err
	}
	if err := l.warm(); err != nil {
		return err
	}
	count := l.job.Sample.Count
	l.Progress.Stage("sampling", l.saved.Rows, count)
	for !l.saved.complete(count) {
		failure := l.step(count - l.saved.Rows)
		l.Progress.Advance(l.saved.Rows)
		if l.saved.complete(count) {
			// The last checkpoint lets the run be extended.
			if err := comm.Agree(l.World, failure); err != nil {
				return err
			}
			return l.save()
		}
		if err := l.tick(failure, l.save); err != nil {
			return err
		}
	}
	return nil
}

// resume puts the sampler and the folder where the checkpoint left them. It drops nothing until all is known to be sound.
func (l *sampling) resume() error {
	saved := &l.saved
	if err := l.restore(l.ensemble); err != nil {
		return err
	}
	if saved.Rows > 0 {
		l.Progress.Note("resuming after %d of %d steps", saved.Rows, l.job.Sample.Count)
	}
	l.open = saved.History.Bytes > 0 || saved.Warm && saved.Redrawn == 0
	err := l.folder.change(func() error {
		err := cmp.Or(checkLog(l.folder.path(historyFile), saved.Rows, saved.History), checkLog(l.folder.path(wilsonFlowFile), saved.FlowRows, saved.WilsonFlow))
		if err != nil || !l.open {
			return err
		}
		return cmp.Or(l.openTables(), l.dropStaleConfigurations())
	})
	l.control.lastTick = time.Now() // neither this nor calibration is a step
	l.control.expectFile(l.checkpointSize(l.ensemble))
	return err
}

func (l *sampling) openTables() (err error) {
	l.history, err = openLog(l.folder.path(historyFile), &l.saved.History, l.sampler.Columns()...)
	if err == nil && l.wilsonFlows != nil {
		l.wilsonFlow, err = openLog(l.folder.path(wilsonFlowFile), &l.saved.WilsonFlow, wilsonFlowColumns()...)
	}
	if err == nil {
		err = l.openWeights()
	}
	return err
}

func (l *sampling) warm() error {
	if !l.saved.Warm {
		l.Progress.Stage("thermalising", l.sampler.Warmup().Discarded, l.job.Sample.Thermalize.Value)
		for check := 0; !l.sampler.Warm(); {
			l.control.advanced = true
			w := l.sampler.Warmup()
			if w.NextCheck != check {
				check = w.NextCheck
				l.Progress.Stage("thermalising, up to the next check", w.Discarded, check)
			}
			l.Progress.Advance(w.Discarded)
			if err := l.tick(cmp.Or(l.startErrors...), l.save); err != nil {
				return err
			}
		}
		if err := comm.Agree(l.World, cmp.Or(l.startErrors...)); err != nil {
			return err
		}
		// The job states what was tuned only once no checkpoint of the tuning is left.
		began := time.Now()
		l.recordWarmup(l.sampler.Warmup())
		l.saved.Warm = true
		if err := l.save(); err != nil {
			return err
		}
		l.control.saved(began)
	}
	l.recordWarmup(l.sampler.Warmup())
	return l.folder.writeJob(l.job)
}

// due counts a chain's steps from 0, and takes every k-th.
func (l *sampling) due(index, every int) bool {
	return every > 0 && index/l.job.Sample.Chains%every == 0
}

func (l *sampling) saves(index int) bool {
	return l.job.Output.Configs != params.NoConfigs && l.due(index, l.job.Output.Every)
}

func (l *sampling) flows(index int) bool {
	return l.wilsonFlows != nil && l.due(index, l.job.Measure.Every)
}

// step takes the sampler's next rows, with their files and Wilson flows. The error is this rank's own.
//
// A stop may cut the flows short. Local chains, and ladders from a prior, still hold those configurations, so their flows are
// noted for the next step. A sampler without fields goes back to before the rows. Any other must finish.
func (l *sampling) step(limit int) (failure error) {
	saved := &l.saved
	if indices := saved.Unflowed; len(indices) > 0 {
		flowed, failure := l.visit(indices, false, true)
		if flowed {
			saved.Unflowed, l.control.advanced = nil, true
		}
		return failure
	}
	var before []byte
	_, local := l.sampler.(*sampler.Local)
	local = local || l.job.Prior.Set
	if chains, _ := l.sampler.Chains(); chains == 0 && !local && l.wilsonFlows != nil {
		before, failure = l.sampler.MarshalJSON()
	}
	l.control.charge(&saved.Facts.Seconds.Sample)
	rows := l.sampler.Next(limit)
	if rows == nil { // a stage on the way from a prior
		l.control.advanced = true
		return l.priorFailure()
	}
	l.control.charge(&saved.Facts.Seconds.IO)
	if !l.open {
		if err := l.begin(rows[0]); err != nil {
			return err
		}
	}
	var indices []int
	for _, row := range rows {
		if index := int(row[sampler.Index]); l.saves(index) || l.flows(index) {
			indices = append(indices, index)
		}
	}
	l.control.advanced = l.control.advanced || local
	if len(indices) > 0 {
		flowed, err := l.visit(indices, true, local || before != nil)
		if failure = cmp.Or(failure, err); !flowed && !local {
			return cmp.Or(failure, l.sampler.UnmarshalJSON(before), l.OnRoot(l.dropStaleConfigurations))
		} else if !flowed {
			saved.Unflowed = slices.DeleteFunc(indices, func(index int) bool { return !l.flows(index) })
		}
	}
	saved.Rows, l.control.advanced = saved.Rows+len(rows), true
	return cmp.Or(failure, l.history.write(rows), l.writeWeights(rows))
}

// begin makes the tables, for the first row of a run. Collective.
func (l *sampling) begin(first []float64) error {
	l.open = true
	return l.folder.change(func() error {
		if l.saved.Redrawn > 0 {
			if err := l.beginRedraw(first); err != nil {
				return err
			}
		}
		return l.openTables()
	})
}

// visit saves and flows those of the given steps that are due. If it
// may stop and does, it keeps no flow. Collective; the error is this rank's own.
func (l *sampling) visit(indices []int, saving, mayStop bool) (flowed bool, failure error) {
	c, seconds, members := &l.control, &l.saved.Facts.Seconds, len(l.team.Members)
	failures, points, flowTook := make([]error, members), make([][]float64, members), make([]time.Duration, members)
	var stopped atomic.Bool
	stop := func() bool { return mayStop && comm.Any(l.lattices(), l.wantsStop()) }
	c.charge(&seconds.IO)
	l.sampler.Visit(indices, func(member int, U action.Field, held []sampler.Held) {
		for _, h := range held {
			if saving && l.saves(h.Index) && failures[member] == nil {
				failures[member] = l.saveConfiguration(l.ensemble, member, U, h)
			}
		}
		if held = slices.DeleteFunc(held, func(h sampler.Held) bool { return !l.flows(h.Index) }); len(held) == 0 || failures[member] != nil {
			return
		}
		began := time.Now()
		curves := l.wilsonFlows[member].Curves(U, stop)
		if flowTook[member] += time.Since(began); curves == nil {
			stopped.Store(true)
			return
		}
		for _, h := range held {
			for _, p := range curves[h.Sample] {
				points[member] = append(points[member], float64(h.Index), p.T, p.Energy, p.Q)
			}
		}
	})
	failure = cmp.Or(failures...)
	if !slices.ContainsFunc(indices, l.flows) {
		return true, failure
	}
	abandoned := comm.Any(l.World, stopped.Load())
	took := min(time.Duration(comm.Max(l.World, float64(slices.Max(flowTook)))), time.Since(c.since))
	// The flows' time counts as measuring. If they can stop, it is no part of the notice that a stop needs.
	seconds.Measure, c.since = seconds.Measure+took.Seconds(), c.since.Add(took)
	if mayStop {
		c.lastTick = c.lastTick.Add(took)
	}
	if abandoned {
		return false, failure
	}
	rows := slices.Collect(slices.Chunk(slices.Concat(comm.AllgatherFloat64(l.team.Across, slices.Concat(points...))...), 4))
	slices.SortStableFunc(rows, func(a, b []float64) int { return cmp.Compare(a[0], b[0]) })
	l.saved.FlowRows += len(rows)
	return true, cmp.Or(failure, l.wilsonFlow.write(rows))
}

// save puts the tables on the disk, and then the checkpoint that counts their rows.
func (l *sampling) save() error {
	account := l.control.account
	l.control.charge(&l.saved.Facts.Seconds.IO)
	defer l.control.charge(account)
	if err := l.folder.change(func() error { return cmp.Or(l.history.sync(), l.wilsonFlow.sync(), l.weights.sync()) }); err != nil {
		return err
	}
	if err := l.saveCheckpoint(l.ensemble); err != nil {
		return err
	}
	return l.OnRoot(l.endRedraw)
}
