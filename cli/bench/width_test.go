package bench

import (
	"os"
	"reflect"
	"testing"

	"latflow/internal/must"
	"latflow/params"
)

func TestEveryKindDrawsTheSameJobsWithinTheBudget(t *testing.T) {
	for _, kind := range Kinds() {
		w := Width{Seed: 7, Kinds: []string{kind}, Longest: 0.1}
		for number := range 3 {
			trial := w.draw(number)
			if again := w.draw(number); trial.kind != kind || !reflect.DeepEqual(trial.commands(), again.commands()) {
				t.Errorf("%s: drew %v, and then %v", kind, trial.commands(), again.commands())
			}
			job := must.Have(params.Parse(os.DevNull, nil, trial.keys))
			if count := trial.operations(census{Job: job}); !(count > 0 && count <= w.Longest*perSecond) {
				t.Errorf("%v has %g operations", trial.commands(), count)
			}
		}
	}
}

func TestAStapleHasItsTextbookProducts(t *testing.T) {
	for action, products := range map[string]float64{"wilson": 6*2 + 1, "iwasaki": 6*2 + 18*4 + 1} {
		job := must.Have(params.Parse(os.DevNull, nil, []string{"lattice.size=[4,4,4,4]", "theory.group=su3", "theory.beta=6",
			"theory.action=" + action, "sample.method=hmc", "output.configs=none"}))
		const flops, moved = 216, 54
		if got := (census{Job: job}).staple(); got != products*(flops+moved) {
			t.Errorf("%s: %g operations, want those of %g products", action, got, products)
		}
	}
}

func TestTheWorstTimePerOperationComesFirst(t *testing.T) {
	r := Ranking{Jobs: []Timing{{Seconds: 8, Operations: 8e9}, {Seconds: 1, Operations: 0.125e9}, {Seconds: 4, Operations: 2e9}}}
	r.rank()
	want := []Timing{{Ratio: 4, Seconds: 1, Operations: 0.125e9}, {Ratio: 1, Seconds: 4, Operations: 2e9}, {Ratio: 0.5, Seconds: 8, Operations: 8e9}}
	if r.Median != 2 || !reflect.DeepEqual(r.Jobs, want) {
		t.Errorf("got %+v", r)
	}
}
