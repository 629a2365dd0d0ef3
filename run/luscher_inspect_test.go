package run

import (
	"math"
	"testing"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/internal/testkit/rig"
	"latflow/io/model"
	"latflow/luscher"
)

func TestInspectorRecoversTheDensityOfAProposal(t *testing.T) {
	space := rig.Links(t, rig.SU(3), 4, 3)
	basis, _ := rig.Algebra(space).Luscher(1)
	m, _ := luscher.Expansion(basis, 4, 2)
	flow, err := newLuscherInspector(&model.File{Flow: encodeLuscher(m),
		Theory: model.Theory{Kind: "gauge", Dimensions: 2, Group: "SU(3)", Beta: 4, Action: "wilson"}})
	if err != nil {
		t.Fatal(err)
	}
	l := flow.(*luscherInspector)
	if l.flow, err = luscher.Compile(l.model); err != nil {
		t.Fatal(err)
	}
	weigh, U := l.bind(space), space.NewConfiguration()
	logQ := l.flow.Bind(space, integrator.RK4(), 64).Propose(U, fields.Draw{Key: 1})[0]
	logW := -action.Gauge{Beta: 4}.Bind(space).Action(U)[0] - logQ
	if d, err := weigh(U); err != nil || !(math.Abs(d.LogQ-logQ) < 1e-5 && math.Abs(d.LogWeight-logW) < 1e-5) {
		t.Errorf("got %+v, want log q = %v and log w = %v", d, logQ, logW)
	}
}

// If log w is normal under the model, it is so under the target, and the ESS is exp(-variance).
func TestESSFromTheTargetsSide(t *testing.T) {
	const variance = 0.5
	key, logW := fields.NewKey(1), make([]float64, 4096)
	for i := range logW {
		logW[i] = 300 + math.Sqrt(2*variance)*math.Erfinv(2*key.Uniform(i, 0)-1)
	}
	ess, spread := targetESS([][]float64{logW})
	if spread == nil || *spread > 0.02 || math.Abs(*ess-math.Exp(-variance)) > 4**spread {
		t.Errorf("the ESS is %v, with the error %v", *ess, spread)
	}
}
