package bench

import (
	"latflow/action"
	"latflow/fields"
	"latflow/measure"
	"latflow/params"
	"latflow/sampler"
)

// measurements times what a run measures at every step.
func measurements(s *Setup) *Table {
	var upTo6 []params.Loop
	for t := 1; t <= 6; t++ {
		for r := 1; r <= t; r++ {
			upTo6 = append(upTo6, params.Loop{R: r, T: t})
		}
	}
	small, large := []int{8, 8, 8, 8}, []int{16, 16, 16, 16}
	return s.table("Measurements of SU(3) on one core, per link. Each includes the plaquette and the Polyakov loop",
		s.measuredSweep(large),
		s.loops("default measurements", params.DefaultLoops(large), large),
		s.loops("all 21 Wilson loops up to 6×6", upTo6, small),
		s.loops("all 21 Wilson loops up to 6×6", upTo6, large),
		s.loops("the 8×8 Wilson loop", []params.Loop{{R: 8, T: 8}}, large))
}

func (s *Setup) loops(name string, loops []params.Loop, size []int) *Line {
	space := s.links(config(s.Kernels, 1, size...))
	meter, U := measure.NewMeter(space, loops), space.NewConfiguration()
	return perLink(name, space, func() { space.Hot(U, fields.Draw{}) }, func() { measure.Values(meter, space, U) })
}

// measuredSweep takes as many steps at a time as include one that puts the links back on the group.
func (s *Setup) measuredSweep(size []int) *Line {
	space := s.links(config(s.Kernels, 1, size...))
	update := sampler.NewHeatbath(action.Gauge{Beta: beta}.Bind(space), 0)
	meter, U := measure.NewMeter(space, params.DefaultLoops(size)), space.NewConfiguration()
	var move sampler.Move
	l := perLink("heatbath sweep with the default measurements", space, func() { space.Cold(U) }, func() {
		for range sampler.UnitarizeEvery {
			move.Step++
			update.Step(U, move, nil)
			measure.Values(meter, space, U)
		}
	})
	l.items *= sampler.UnitarizeEvery
	return l
}
