package sampler_test

import (
	"math"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/internal/testkit/jobtest"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/machine"
	"latflow/measure"
	"latflow/measure/archive"
	"latflow/measure/exact"
	"latflow/measure/stats"
	"latflow/params"
	"latflow/sampler"
)

func methodOf(job *params.Job) sampler.Method {
	if job.Sample.Method.Local() {
		return sampler.Chains{Job: job, Threads: 1}
	}
	return sampler.Proposals{Job: job, Flow: must.Have(must.Have(machine.New(comm.Self(), 1, 1, "")).Builder(job).New())}
}

func warmed(t *testing.T, job *params.Job) sampler.Sampler {
	method := methodOf(job)
	s := method.Bind(jobtest.Team(t, method.Workload()))
	for warm := false; !warm; {
		warm = must.Have(s.Warm())
	}
	return s
}

func draw(s sampler.Sampler, count int) *table.Table {
	history := table.New(s.Columns().Names...)
	for history.Len() < count {
		for _, row := range must.Have(s.Next(count - history.Len())) {
			history.Append(row...)
		}
	}
	return history
}

const plane = "lattice.size=[4,4] theory.group=su2 theory.beta=0.6 sample.count=8000 "

var methods = []string{"sample.method=heatbath", "sample.method=hmc", "sample.method=metropolis", "sample.method=heatbath sample.start=hot sample.overrelax=0", "flow.kind=none"}

func TestEveryMethodGivesTheExactPlaquette(t *testing.T) {
	for _, keys := range methods {
		job := jobtest.Parse(plane + keys)
		s := warmed(t, job)
		got := stats.Mean(must.Have(measure.SortIntoChains(draw(s, job.Sample.Count))).Series(measure.Plaquette))
		if want := must.Have(exact.ForJob(job)).Values[measure.Plaquette]; !(math.Abs(got.Mean-want) < 4*got.Error && got.Error < 0.01) || !s.Warmup().Checked {
			t.Errorf("%s: %g ± %g against %g, after %+v", keys, got.Mean, got.Error, want, s.Warmup())
		}
	}
}

// The cut lies within a step of the chains.
func TestASamplerGoesOnFromItsState(t *testing.T) {
	for _, keys := range methods {
		job := jobtest.Parse(plane + keys)
		first, method := warmed(t, job), methodOf(job)
		draw(first, 21)
		second := method.Bind(jobtest.Team(t, method.Workload()))
		if err := second.UnmarshalJSON(must.Have(first.MarshalJSON())); err != nil || len(first.Blocks()) != method.Held() {
			t.Fatalf("%s: %d configurations, and the error %v", keys, len(first.Blocks()), err)
		}
		row := make([]float64, 4*job.Shape().SiteReals())
		for i, block := range second.Blocks() {
			for y := range 4 {
				first.Blocks()[i].ReadRow([]int{0, y}, row)
				block.WriteRow([]int{0, y}, row)
			}
		}
		if want, got := draw(first, 30), draw(second, 30); !reflect.DeepEqual(got, want) || got.Column("index")[0] != 21 {
			t.Errorf("%s: the resumed rows differ", keys)
		}
	}
}

func TestAJobThatStatesWhatWasTunedRepeatsTheRun(t *testing.T) {
	for keys, tuned := range map[string]string{"sample.method=hmc": "md_steps", "sample.method=metropolis": "step_size"} {
		job, facts := jobtest.Parse(plane+keys), new(runfolder.Facts)
		s := warmed(t, job)
		s.Warmup().Record(job, facts)
		if facts.Tuned[tuned] <= 0 || facts.Thermalization.Steps != job.Sample.Thermalize.Value {
			t.Errorf("%s records %+v", keys, facts)
		}
		if !reflect.DeepEqual(draw(warmed(t, job), 16), draw(s, 16)) {
			t.Errorf("%s: the rows differ", keys)
		}
	}
}

// A rejected step shows the configuration that the chain has kept, also from an earlier round.
func TestVisitsShowTheConfigurationsOfTheRows(t *testing.T) {
	job := jobtest.Parse(plane + "flow.kind=none")
	method := methodOf(job)
	team := jobtest.Team(t, method.Workload())
	s, ports := method.Bind(team), archive.NewPorts(team, job.Shape(), 1)
	for warm := false; !warm; {
		warm = must.Have(s.Warm())
	}
	var visited atomic.Int64
	for range 20 {
		rows, indices := map[int][]float64{}, []int(nil)
		for _, row := range must.Have(s.Next(team.Size())) {
			index := int(row[sampler.Index])
			rows[index], indices = row, append(indices, index)
		}
		compare := func(column string) sampler.Visitor {
			return func(member int, U action.Field, held []sampler.Held) {
				for _, h := range held {
					visited.Add(1)
					if got, _ := ports[member].Averages(U, h.Sample); math.Abs(got-rows[h.Index][slices.Index(s.Columns().Names, column)]) > 1e-12 {
						t.Errorf("step %d shows another %s", h.Index, column)
					}
				}
			}
		}
		s.VisitDrawn(indices, compare("proposal_plaquette"))
		s.Visit(indices, compare("plaquette"))
		if visited.Swap(0) != int64(2*len(indices)) {
			t.Fatal("not every row was shown once")
		}
	}
}
