package action

import (
	"latflow/action/program"
	"latflow/fields"
)

// redraw is the heatbath's update of a link. Its first parameter is the coupling.
func redraw(p *program.Builder, mu int, U, staple program.Value) program.Value {
	return p.Draw(program.Heatbath, fields.Matrix, mu, first, U, staple)
}

// Heatbath sets up a sweep that redraws each link of a U(1) or SU(N) field. With rectangles, extents must exceed 2.
func (t *GaugeTheory) Heatbath() func(U Field, draw fields.Draw) {
	sweep := t.sweep(redraw)
	return func(U Field, draw fields.Draw) {
		t.params[0] = t.coupling()
		sweep(Call{Fields: Fields{U}, Params: t.params[:], Draw: draw})
	}
}

// Overrelax sets up a sweep that reflects each link and keeps the action, where Heatbath applies.
func (t *GaugeTheory) Overrelax() func(U Field) {
	sweep := t.sweep(func(p *program.Builder, _ int, U, staple program.Value) program.Value {
		return p.Apply(program.Overrelax, fields.Matrix, nil, U, staple)
	})
	return func(U Field) { sweep(Call{Fields: Fields{U}}) }
}
