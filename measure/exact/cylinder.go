package exact

import (
	"cmp"
	"math"

	"latflow/params"
)

// Cylinder solves the action of Torus with open boundaries in time. The plaquettes are then independent, each like one
// matrix, and a loop is the plaquette to the power of its area. Q is the sum over the plaquettes of the bulk.
func Cylinder(group params.Group, beta float64, size []int, section params.Measure) (Answers, error) {
	e, err := newExpansion(group, beta)
	if err != nil {
		return Answers{}, err
	}
	box, shift, _ := e.addBox(shape{}, 0, 1) // the fundamental representation
	if err := cmp.Or(e.add(shape{}), e.add(box)); err != nil {
		return Answers{}, err
	}
	trivial, plaquette := e.families[0], math.Exp(e.families[1].at(shift))
	values := map[string]float64{"plaquette": plaquette}
	for _, l := range section.WilsonLoops {
		values[l.Observable()] = math.Pow(plaquette, float64(l.R*l.T))
	}
	if !group.Special {
		_, squaredAngle := angleMoments(trivial.coefficients(), -trivial.first)
		values["q"], values["q2"] = 0, float64(size[0]*(section.Bulk(size)[1]-1))*squaredAngle/(4*math.Pi*math.Pi)
	}
	return Answers{LogZ: float64(size[0]*(size[1]-1)) * (beta + bigLog(e.a0)), Values: values, Effort: float64(e.work) / maxWork}, nil
}
