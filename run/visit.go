package run

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

func wilsonFlowColumns() []string { return []string{"index", "t", "energy", "q"} }

// flowSchedule is the job's. With flow_time = "auto", the flows find their own ends until the run has chosen one for all.
func (s *session) flowSchedule() measure.FlowSchedule {
	schedule := measure.FlowSchedule{Step: s.job.Measure.FlowStep, Time: cmp.Or(s.job.Measure.FlowTime, s.saved.FlowTime)}
	if schedule.Time == 0 {
		schedule.Reference = analysis.ScaleReference(s.group)
	}
	return schedule
}

// visit saves and flows those of the given steps that are due. If it
// may stop and does, it keeps no flow. Collective; the error is this rank's own.
func (l *sampling) visit(indices []int, saving, mayStop bool) (flowed bool, failure error) {
	l.control.charge(&l.saved.Facts.Seconds.IO)
	due := slices.DeleteFunc(slices.Clone(indices), func(index int) bool { return !l.flows(index) })
	flowing := len(due) > 0 && l.chooseFlowTime(due, mayStop)
	failures := make([]error, len(l.team.Members))
	saveAndFlow := func(flow visitor) {
		l.sampler.Visit(indices, func(member int, U action.Field, held []sampler.Held) {
			for _, h := range held {
				if saving && l.saves(h.Index) && failures[member] == nil {
					failures[member] = l.saveConfiguration(l.ensemble, member, U, h)
				}
			}
			if held = slices.DeleteFunc(held, func(h sampler.Held) bool { return !l.flows(h.Index) }); flowing && len(held) > 0 && failures[member] == nil {
				flow(member, U, held)
			}
		})
	}
	if !flowing {
		saveAndFlow(nil)
		return len(due) == 0, cmp.Or(failures...)
	}
	rows, flowed := l.flowAll(saveAndFlow, mayStop)
	l.saved.FlowRows += len(rows)
	return flowed, cmp.Or(cmp.Or(failures...), l.wilsonFlow.write(rows))
}

// A visitor works on some configurations of one member of a team.
type visitor = func(member int, U action.Field, held []sampler.Held)

// chooseFlowTime lets the first step that is due choose the time of all flows, if that is still open.
// It reports whether the time is known, which a stop may prevent. Collective.
func (l *sampling) chooseFlowTime(due []int, mayStop bool) bool {
	// For so many steps after a hot start the field is too rough to choose, and each flow finds its own end.
	const hotSteps = 20
	chains := l.job.Sample.Chains
	if l.flowSchedule().Reference == 0 || l.job.Sample.Start == params.Hot && l.job.Sample.Thermalize.Value+due[0]/chains < hotSteps {
		return true
	}
	first := slices.DeleteFunc(slices.Clone(due), func(index int) bool { return index/chains != due[0]/chains })
	rows, flowed := l.flowAll(func(flow visitor) { l.sampler.VisitDrawn(first, flow) }, mayStop)
	if !flowed {
		return false
	}
	var ends []float64
	for i, row := range rows {
		if i == len(rows)-1 || rows[i+1][sampler.Index] != row[sampler.Index] {
			ends = append(ends, row[1])
		}
	}
	l.saved.FlowTime = measure.CommonTime(l.job.Lattice.Size, l.job.Measure.FlowStep, ends)
	for _, flow := range l.wilsonFlows {
		flow.FlowSchedule = l.flowSchedule()
	}
	return true
}

// flowAll flows the configurations that visit shows, and returns their rows of wilson_flow.csv, or none after a stop. Collective.
func (l *sampling) flowAll(visit func(flow visitor), mayStop bool) (rows [][]float64, flowed bool) {
	c, members := &l.control, len(l.team.Members)
	points, flowTook := make([][]float64, members), make([]time.Duration, members)
	var stopped atomic.Bool
	stop := func() bool { return mayStop && comm.Any(l.lattices(), l.wantsStop()) }
	visit(func(member int, U action.Field, held []sampler.Held) {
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
	abandoned := comm.Any(l.World, stopped.Load())
	took := min(time.Duration(comm.Max(l.World, float64(slices.Max(flowTook)))), time.Since(c.since))
	// The flows' time counts as measuring. If they can stop, it is no part of the notice that a stop needs.
	l.saved.Facts.Seconds.Measure, c.since = l.saved.Facts.Seconds.Measure+took.Seconds(), c.since.Add(took)
	if mayStop {
		c.lastTick = c.lastTick.Add(took)
	}
	if abandoned {
		return nil, false
	}
	return l.gatherRows(points, len(wilsonFlowColumns())), true
}
