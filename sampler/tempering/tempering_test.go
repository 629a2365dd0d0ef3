package tempering

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/must"
	"latflow/internal/testkit/jobtest"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/property"
	"latflow/internal/testkit/rig"
	"latflow/io/runfolder"
	"latflow/machine"
	"latflow/measure/stats"
	"latflow/sampler"
)

func TestMain(m *testing.M) { property.Main(m) }

// host works on one thread, and never stops.
type host struct{ *machine.Machine }

func newHost() host { return host{must.Have(machine.New(comm.Self(), 1, 1, ""))} }

func (host) Note(string, ...any)        {}
func (host) Stage(string, int, int)     {}
func (host) Advance(int)                {}
func (host) Halted() bool               { return false }
func (host) Fits(string, float64) error { return nil }
func (host) MayGoOn() error             { return nil }

// warm returns the calibrated and thermalised sampler of a heatbath job.
func warm(t testing.TB, keys string) *chains {
	m, h := New(sampler.Chains{Job: jobtest.Parse("sample.method=heatbath " + keys)}), newHost()
	if err := m.Calibrate(h, new(runfolder.Checkpoint)); err != nil {
		t.Fatal(err)
	}
	team := must.Have(h.Team(m.Workload()))
	t.Cleanup(team.Close)
	c := m.Bind(team).(*chains)
	for done := false; !done; {
		done = must.Have(c.Warm())
	}
	return c
}

// works lists, for each pair of replicas, the work of a trial swap after each of some steps.
func (c *chains) works(steps int) stats.Series {
	e := c.exchange
	works := make(stats.Series, e.replicas-1)
	for step := range steps {
		must.Have(c.Next(1))
		for parity := range 2 {
			e.load(c.Batches, e.state.Corner)
			e.weigh()
			work := e.switches(fields.NewKey(int64(2*step+parity)), parity)
			for k := parity; k < len(works); k += 2 {
				works[k] = append(works[k], work[e.state.Walker[k]][0]+work[e.state.Walker[k+1]][0])
			}
		}
	}
	return works
}

// The free energies of the two switches cancel, so ⟨exp(-W)⟩ = 1.
func TestTheWorkOfASwapObeysJarzynski(t *testing.T) {
	const keys = "theory.group=su3 theory.beta=4 theory.action=symanzik lattice.size=[8,3] sample.thermalize=20 sample.overrelax=0 " +
		"tempering.defect=2 tempering.replicas=8 tempering.rounds=1 tempering.switch_steps=1 tempering.flow="
	var variances []float64
	for _, flow := range []string{"false", "true"} {
		works := warm(t, keys+flow).works(400)
		if e := stats.Mean(works.Map(func(w float64) float64 { return math.Exp(-w) })); math.Abs(e.Mean-1) > 4*e.Error || e.Error > 0.02 {
			t.Errorf("flow = %s: ⟨exp(-W)⟩ = %.4f ± %.4f", flow, e.Mean, e.Error)
		}
		variances = append(variances, stat.Variance(slices.Concat(works...), nil))
	}
	if variances[1] > 0.6*variances[0] {
		t.Errorf("the flow takes the variance of the work from %.3g to %.3g", variances[0], variances[1])
	}
}

// The lanes of one batch then take different numbers of steps.
func TestTurnsDoNotDependOnTheBatch(t *testing.T) {
	e := &exchange{boxes: &boxes{walkers: 8}, replicas: 8, rounds: 3, apart: true}
	e.Start()
	after := func(samples, walker int) *plain.Field {
		config := rig.Config(rig.SU(2), 8, 8)
		config.Samples = samples
		space := action.Links(rig.Backend(t, config))
		update := e.Bind(space, func(s *action.Space) sampler.Update { return sampler.NewHeatbath(action.Gauge{Beta: 2}.Bind(s), 0) })
		U, place := space.NewConfiguration(), walker%space.Samples()
		space.Cold(U)
		update.Step(U, sampler.Move{Draw: fields.Draw{FirstChain: walker - place}}, slices.Repeat([][]float64{{0}}, space.Samples()))
		return rig.Get(space, U, place)
	}
	for walker := range e.walkers {
		alone, together := after(1, walker), after(8, walker)
		moved := rig.Distance(alone.Links, plain.Cold(alone.Algebra, alone.Extents).Links) > 0
		if rig.Distance(alone.Links, together.Links) != 0 || moved != (e.turns(walker, 0) > 0) {
			t.Errorf("walker %d, with %d turns, differs in a batch, or has moved: %v", walker, e.turns(walker, 0), moved)
		}
	}
}

func TestASwitchIsItsOwnReverse(t *testing.T) {
	for parts := 1; parts < 10; parts++ {
		var reversed []bool
		for i := range parts {
			reversed = append(reversed, orders(i, parts)...)
		}
		for i, r := range reversed {
			if r == reversed[len(reversed)-1-i] {
				t.Fatalf("%d parts take the orders %v", parts, reversed)
			}
		}
	}
}

func TestWeightsDivideAnyPathEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := path{Nodes: midpoints(evenPath()), Spread: rapid.SliceOfN(rapid.Float64Range(1, 30), nodes, nodes).Draw(t, "spread")}
		parts := rapid.IntRange(1, 40).Draw(t, "parts")
		var inverses []float64
		for _, spread := range p.Spread {
			inverses = append(inverses, 1/spread)
		}
		weights, inverse := p.weights(parts), line(p.Nodes, inverses)
		if weights[0] != 1 || weights[parts] != leastWeight {
			t.Fatalf("the weights are %v", weights)
		}
		for i := range parts {
			const points = 2000
			length, width := 0.0, (weights[i]-weights[i+1])/points
			for k := range points {
				length += width / inverse(weights[i+1]+(float64(k)+0.5)*width)
			}
			if want := p.length() / float64(parts); math.Abs(length-want) > 0.01*want {
				t.Fatalf("part %d has the length %v, not %v", i, length, want)
			}
		}
	})
}

// BenchmarkReplicas sets the step of a replica against a plain one, and times the work near the defect, on two volumes.
// Each figure is the least of repeats that alternate.
func BenchmarkReplicas(b *testing.B) {
	for _, theory := range []string{"theory.beta=6", "theory.beta=1.05 theory.action=dbw2"} {
		var works []func()
		for _, extent := range []int{10, 16} {
			keys := fmt.Sprintf("theory.group=su3 %s lattice.size=[%[2]d,%[2]d,%[2]d,%[2]d] sample.thermalize=1 measure.flow_time=0 ", theory, extent)
			c := warm(b, keys+"tempering.defect=3 tempering.replicas=8 tempering.switch_steps=8 tempering.flow=true tempering.rounds=2")
			space, gauge := c.Team.Members[0], action.GaugeOf(jobtest.Parse("sample.method=heatbath "+keys).Theory)
			U := space.NewConfiguration()
			space.Cold(U)
			for _, on := range []*action.Space{space, space.Weighted()} {
				update := sampler.NewHeatbath(gauge.Bind(on), 4)
				works = append(works, func() { update.Step(U, sampler.Move{Draw: fields.Draw{Step: 1}}, nil) })
			}
			works = append(works, func() { c.exchange.Swap(c.Batches, fields.Draw{Step: 1}) })
		}
		b.Run(theory, func(b *testing.B) {
			least := slices.Repeat([]float64{math.Inf(1)}, len(works))
			for b.Loop() {
				for i, work := range works {
					began := time.Now()
					work()
					least[i] = min(least[i], time.Since(began).Seconds())
				}
			}
			b.ReportMetric(least[1]/least[0], "replica/plain-10⁴")
			b.ReportMetric(least[4]/least[3], "replica/plain-16⁴")
			b.ReportMetric(least[5]/least[2], "swaps-16⁴/10⁴")
		})
	}
}
