package run

import (
	"cmp"
	"errors"
	"slices"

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
	history, wilsonFlow *csvLog
}

func (s *session) sample() (*analysis.Summary, error) {
	if done, summary, err := s.finishedWithoutCheckpoint(); done || err != nil {
		return summary, err
	}
	if s.job.Sample.Count < s.saved.Rows {
		s.Progress.Note("the folder holds %d steps already, and keeps them", s.saved.Rows)
		s.job.Sample.Count = s.saved.Rows
	}
	s.recordFacts()
	s.control.charge(&s.saved.Facts.Seconds.Thermalize)
	if s.model != nil {
		if err := s.model.calibrate(); err != nil {
			return nil, err
		}
	}
	e, err := s.newEnsemble()
	if err != nil {
		return nil, err
	}
	err = (&sampling{session: s, ensemble: e}).run()
	e.team.Close()
	if err != nil {
		return nil, err
	}
	var summary *analysis.Summary
	err = s.onRoot(func() (err error) {
		summary, err = summarize(s.folder.dir, s.saved.Facts, s.saved.Rows, s.saved.FlowRows)
		return err
	})
	return summary, err
}

func (l *sampling) run() error {
	l.Progress.Note("%s, %s; %s", l.job.Sample.Method, describe(l.team), l.projectedDisk(l.ensemble))
	if err := l.restore(l.ensemble); err != nil {
		return err
	}
	defer func() { l.history.close(); l.wilsonFlow.close() }()
	err := l.onRoot(func() (err error) {
		l.history, err = openLog(l.folder.path(historyFile), l.saved.Rows, l.sampler.Columns()...)
		if err == nil && l.wilsonFlows != nil {
			l.wilsonFlow, err = openLog(l.folder.path(wilsonFlowFile), l.saved.FlowRows, "index", "t", "energy", "q")
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := l.warm(); err != nil {
		return err
	}
	count := l.job.Sample.Count
	if l.saved.Rows == count {
		return nil
	}
	l.Progress.Stage("sampling", l.saved.Rows, count)
	for l.saved.Rows < count {
		failure := l.step(count - l.saved.Rows)
		l.Progress.Advance(l.saved.Rows)
		if l.saved.Rows == count {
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

func (l *sampling) warm() error {
	if l.saved.Rows == 0 {
		l.Progress.Stage("thermalising", l.sampler.Warmup().Discarded, l.job.Sample.Thermalize.Value)
	}
	for {
		done := l.sampler.Warm()
		l.Progress.Advance(l.sampler.Warmup().Discarded)
		if done {
			break
		}
		if err := l.tick(cmp.Or(l.startErrors...), l.save); err != nil {
			return err
		}
	}
	if err := comm.Agree(l.World, cmp.Or(l.startErrors...)); err != nil {
		return err
	}
	l.recordWarmup(l.sampler.Warmup())
	return l.folder.writeJob(l.job)
}

// step takes the sampler's next rows, with their files and Wilson flows. The error is this rank's own.
func (l *sampling) step(limit int) error {
	seconds, job := &l.saved.Facts.Seconds, l.job
	l.control.charge(&seconds.Sample)
	rows := l.sampler.Next(limit)
	l.control.charge(&seconds.IO)
	failure := l.history.write(rows)
	l.saved.Rows += len(rows)

	// A chain's steps are counted from 0, and every k-th is taken.
	due := func(index, every int) bool { return every > 0 && index/job.Sample.Chains%every == 0 }
	saves := func(index int) bool { return job.Output.Configs != params.NoConfigs && due(index, job.Output.Every) }
	flows := func(index int) bool { return l.wilsonFlows != nil && due(index, job.Measure.Every) }
	var indices []int
	for _, row := range rows {
		if index := int(row[sampler.Index]); saves(index) || flows(index) {
			indices = append(indices, index)
		}
	}
	if len(indices) == 0 {
		return failure
	}
	flowing := slices.ContainsFunc(indices, flows)
	if flowing {
		l.control.charge(&seconds.Measure)
	}
	failures, points := make([]error, len(l.team.Members)), make([][]float64, len(l.team.Members))
	l.sampler.Visit(indices, func(member int, U action.Field, held []sampler.Held) {
		for _, h := range held {
			if saves(h.Index) && failures[member] == nil {
				failures[member] = l.saveConfiguration(l.ensemble, member, U, h)
			}
		}
		if held = slices.DeleteFunc(held, func(h sampler.Held) bool { return !flows(h.Index) }); len(held) > 0 {
			curves := l.wilsonFlows[member].Curves(U, func() bool { return false })
			for _, h := range held {
				for _, p := range curves[h.Sample] {
					points[member] = append(points[member], float64(h.Index), p.T, p.Energy, p.Q)
				}
			}
		}
	})
	if flowing {
		rows = slices.Collect(slices.Chunk(slices.Concat(comm.AllgatherFloat64(l.team.Across, slices.Concat(points...))...), 4))
		slices.SortStableFunc(rows, func(a, b []float64) int { return cmp.Compare(a[0], b[0]) })
		failure = cmp.Or(failure, l.wilsonFlow.write(rows))
		l.saved.FlowRows += len(rows)
	}
	return cmp.Or(failure, cmp.Or(failures...))
}

// save puts the tables on the disk, and then the checkpoint that counts their rows.
func (l *sampling) save() error {
	account := l.control.account
	l.control.charge(&l.saved.Facts.Seconds.IO)
	defer l.control.charge(account)
	if err := l.onRoot(func() error { return errors.Join(l.history.sync(), l.wilsonFlow.sync()) }); err != nil {
		return err
	}
	return l.saveCheckpoint(l.ensemble)
}
