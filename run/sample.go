package run

import (
	"cmp"
	"slices"
	"time"

	"latflow/decomp/comm"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

// A sampling is the loop that draws an ensemble and records it.
type sampling struct {
	*session
	*ensemble
	history, wilsonFlow, checked, weights *csvLog
}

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
	// The chains pause for the check of their start.
	for checked := false; ; checked = true {
		pause := s.nextStartCheck()
		if check := &s.saved.Facts.StartCheck; pause > 0 && check.Samples == 0 {
			check.Fault = "the run has not yet checked itself against other chains"
		}
		if err := s.draw(cmp.Or(pause, s.job.Sample.Count), checked); err != nil {
			return nil, err
		}
		if pause == 0 {
			break
		}
		if err := s.checkStartMatters(); err != nil {
			return nil, err
		}
	}
	var summary *analysis.Summary
	err := s.folder.change(func() (err error) {
		summary, err = summarize(s.folder.dir, s.saved.Facts, &s.saved)
		return err
	})
	return summary, err
}

// draw takes the run from its checkpoint to one of the given number of rows. If the start has just been checked, it saves that first.
func (s *session) draw(rows int, checked bool) error {
	e, err := s.newEnsemble()
	if err != nil {
		return err
	}
	defer e.team.Close()
	s.recordCores(e.team.Cores)
	l := &sampling{session: s, ensemble: e}
	defer func() { l.history.close(); l.wilsonFlow.close(); l.checked.close(); l.weights.close() }()
	if !checked {
		s.Progress.Note("%s, %s; %s", s.job.Sample.Method, describe(e.team), s.projectedDisk(e))
	}
	if err := l.resume(); err != nil {
		return err
	}
	if !checked && s.saved.Rows > 0 {
		s.Progress.Note("resuming after %d of %d steps", s.saved.Rows, s.job.Sample.Count)
	}
	if err := l.warm(); err != nil {
		return err
	}
	// A run may have been killed just after the checkpoint that ended a redraw.
	if err := s.folder.change(func() error { return cmp.Or(l.openTables(), l.endRedraw()) }); err != nil {
		return err
	}
	if checked {
		if err := l.save(); err != nil {
			return err
		}
	}
	return l.run(rows)
}

func (l *sampling) run(rows int) error {
	if !l.saved.complete(rows) {
		l.Progress.Stage("sampling", l.saved.Rows, l.job.Sample.Count)
	}
	for !l.saved.complete(rows) {
		failure := l.step(rows - l.saved.Rows)
		l.Progress.Advance(l.saved.Rows)
		if l.saved.complete(rows) {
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

// resume puts the sampler where the checkpoint left it, and makes sure that the tables hold the checkpoint's rows.
func (l *sampling) resume() error {
	if err := l.restore(l.ensemble); err != nil {
		return err
	}
	err := l.folder.change(func() (err error) {
		for _, table := range l.saved.tables() {
			err = cmp.Or(err, checkLog(l.folder.path(table.name), *table.rows, *table.written))
		}
		return err
	})
	l.control.lastTick = time.Now() // neither this nor calibration is a step
	l.control.expectFile(l.checkpointSize(l.ensemble))
	return err
}

// openTables continues the tables after the checkpoint's rows. On rank 0.
func (l *sampling) openTables() (err error) {
	if err = l.beginRedraw(); err == nil {
		l.history, err = openLog(l.folder.path(historyFile), &l.saved.History, l.sampler.Columns()...)
	}
	if err == nil && l.wilsonFlows != nil {
		l.wilsonFlow, err = openLog(l.folder.path(wilsonFlowFile), &l.saved.WilsonFlow, wilsonFlowColumns()...)
	}
	if err == nil && l.checks != nil {
		l.checked, err = openLog(l.folder.path(checksFile), &l.saved.Checks, append([]string{"index"}, l.checks[0].Names()...)...)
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
	checks := l.check(rows)
	l.control.charge(&saved.Facts.Seconds.IO)
	if err := l.checkRedrawn(rows); err != nil {
		return err
	}
	indices := indicesOf(rows, func(index int) bool { return l.saves(index) || l.flows(index) })
	l.control.advanced = l.control.advanced || local
	if len(indices) > 0 {
		flowed, err := l.visit(indices, true, local || before != nil)
		if failure = cmp.Or(failure, err); !flowed && !local {
			return cmp.Or(failure, l.sampler.UnmarshalJSON(before), l.OnRoot(l.dropStaleConfigurations))
		} else if !flowed {
			saved.Unflowed = slices.DeleteFunc(indices, func(index int) bool { return !l.flows(index) })
		}
	}
	saved.Rows, saved.CheckRows, l.control.advanced = saved.Rows+len(rows), saved.CheckRows+len(checks), true
	return cmp.Or(failure, l.history.write(rows), l.checked.write(checks), l.writeWeights(rows))
}

// indicesOf lists those of the rows' indices that are due.
func indicesOf(rows [][]float64, due func(index int) bool) (indices []int) {
	for _, row := range rows {
		if index := int(row[sampler.Index]); due(index) {
			indices = append(indices, index)
		}
	}
	return indices
}

// gatherRows puts the rows that all members have made in the order of their indices. Collective.
func (e *ensemble) gatherRows(values [][]float64, width int) [][]float64 {
	rows := slices.Collect(slices.Chunk(slices.Concat(comm.AllgatherFloat64(e.team.Across, slices.Concat(values...))...), width))
	slices.SortStableFunc(rows, func(a, b []float64) int { return cmp.Compare(a[sampler.Index], b[sampler.Index]) })
	return rows
}

// save puts the tables on the disk, and then the checkpoint that counts their rows.
func (l *sampling) save() error {
	account := l.control.account
	l.control.charge(&l.saved.Facts.Seconds.IO)
	defer l.control.charge(account)
	if err := l.folder.change(func() error { return cmp.Or(l.history.sync(), l.wilsonFlow.sync(), l.checked.sync(), l.weights.sync()) }); err != nil {
		return err
	}
	if err := l.saveCheckpoint(l.ensemble); err != nil {
		return err
	}
	return l.OnRoot(func() error { return cmp.Or(l.endRedraw(), l.endContest()) })
}
