package train

import (
	"reflect"
	"slices"
	"testing"

	"latflow/integrator"
	"latflow/internal/must"
	"latflow/internal/testkit/rig"
	"latflow/luscher"
	"latflow/params"
)

// From the identity, which is no flow, a descent has only its gradients of the stages to go by.
func TestDescentsFitTheStages(t *testing.T) {
	h := newHost(rig.U(1), 4, 4)
	inStages := func(plan Plan) float64 {
		model := must.Have(Train(plan, h, new(State))).Model
		team := must.Have(h.Team())
		defer team.Close()
		p := newProber(team, must.Have(luscher.Compile(model)), plan.Path, integrator.RK4(), nil).inStages(plan.Stages, plan.Overrelax)
		return must.Have(p.variance(model.Theta, plan.Key.For("unseen"), 1024, plan.Stages, h.Tick))
	}
	plan := h.plan(0, 0, 4, params.LeastSquares)
	plan.Start, plan.Beta, plan.Stages, plan.Overrelax, plan.Batch = 1, 2, 4, 1, 256
	least := inStages(plan)
	for method, iterations := range map[params.TrainMethod]int{params.GaussNewton: 3, params.Adam: 40} {
		descent := plan
		if descent.Method, descent.Given, descent.Iterations = method, true, iterations; method == params.Adam {
			descent.Batch, descent.LearningRate = 64, 0.1
		}
		got := inStages(descent)
		if t.Log(method, got, least); !(got < 1.25*least) {
			t.Errorf("%s gives the variance %.3g, and least squares %.3g", method, got, least)
		}
	}
}

func TestAWildDescentIsDropped(t *testing.T) {
	h := newHost(rig.U(1), 4, 4)
	plan, state := h.plan(1, 0, 2, params.LeastSquares), new(State)
	want := must.Have(Train(plan, h, new(State))).Theta
	plan.Method, plan.Iterations, plan.LearningRate = params.Adam, 2, 10
	if got := must.Have(Train(plan, h, state)).Theta; !reflect.DeepEqual(got, want) || !slices.Equal(state.Methods, []params.TrainMethod{params.LeastSquares}) {
		t.Errorf("%v give %v, and least squares alone %v", state.Methods, got, want)
	}
}
