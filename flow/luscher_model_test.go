package flow

import (
	"math"
	"testing"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/internal/must"
	"latflow/internal/testkit/rig"
	"latflow/luscher"
	"latflow/params"
)

func TestInspectorRecoversTheDensityOfAProposal(t *testing.T) {
	space := rig.Links(t, rig.SU(3), 4, 3)
	basis, _ := rig.Algebra(space).Luscher(1)
	m, _ := luscher.Expansion(basis, 4, 2)
	l := must.Have(decodeLuscher(params.Theory{Kind: params.Gauge, Dims: 2, Group: rig.SU(3), Beta: 4}, encodeLuscher(m)))
	if err := l.Applies(params.Shape{N: 3, Special: true, Size: []int{4, 3}}); err != nil {
		t.Fatal(err)
	}
	weigh, U := l.Weigher(space), space.NewConfiguration()
	logQ := l.flow.Bind(space, integrator.RK4(), 64).Propose(U, fields.Draw{Key: 1})[0]
	logW := -action.Gauge{Beta: 4}.Bind(space).Action(U)[0] - logQ
	if d, err := weigh(U); err != nil || !(math.Abs(d.LogQ-logQ) < 1e-5 && math.Abs(d.LogWeight-logW) < 1e-5) {
		t.Errorf("got %+v, want log q = %v and log w = %v", d, logQ, logW)
	}
}
