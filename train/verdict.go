package train

import (
	"errors"
	"reflect"
)

// staged returns the prober for the plan's stages, or for fewer if those are many or open.
//
// A flow fitted to n stages is right only at their n ends, and may swing between them. With as many stages as
// it has functions of time it cannot, and the variance of any longer ladder is that of this one, scaled.
func (t *trainer) staged(whole *prober) *prober {
	const many = 8
	stages := max(many, t.flow.TimeTerms())
	if t.Stages > 0 {
		stages = min(stages, t.Stages)
	}
	return whole.inStages(stages, t.Overrelax)
}

// share is the part of a flow's variance that another must stay under, to replace it. In stages,
// least squares is nearly the best there is, and a gain within the noise of a verdict is as likely a loss.
func (p *prober) share() float64 {
	if p.stages > 1 {
		return 0.9
	}
	return 1
}

// keepBetter goes back to the coefficients that the last method began with, unless the present ones give log w less
// variance on the same fresh samples. If the stages are open, they must do so in one and in many.
func (t *trainer) keepBetter(whole *prober, begun [][]float64, count, steps int) error {
	if reflect.DeepEqual(begun, t.flow.Theta) {
		return nil
	}
	t.host.Begin("comparing with the flow before")
	t.reserve = -overtime
	probers, key := []*prober{t.staged(whole)}, t.Key.For("verdict")
	if t.Stages == 0 {
		probers = append(probers, whole)
	}
	for _, p := range probers {
		before, err := p.variance(begun, key, count, steps, t.tick)
		after := before
		if err == nil {
			after, err = p.variance(t.flow.Theta, key, count, steps, t.tick)
		}
		if err != nil && !errors.Is(err, errLate) {
			return err
		}
		if err != nil || p.share()*before < after {
			t.flow.Theta, t.state.Theta, t.state.Methods = begun, begun, t.state.Methods[:max(len(t.state.Methods)-1, 0)]
			if err == nil {
				t.state.Variance = t.state.Growth * before
			}
			return nil
		}
	}
	return nil
}
