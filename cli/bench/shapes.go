package bench

import (
	"fmt"

	"latflow/action"
	"latflow/fields"
	"latflow/measure"
	"latflow/params"
	"latflow/sampler"
)

// shapes sets the default step of one chain on awkward lattices, and with rectangles, against that on 12⁴ with the Wilson action.
func shapes(s *Setup) *Table {
	wilson, iwasaki := params.Theory{Beta: beta}, params.Theory{Beta: 2.6, C1: -0.331}
	var lines []*Line
	for _, size := range [][]int{
		{12, 12, 12, 12}, {6, 6, 6, 6}, {10, 10, 10, 10}, {14, 14, 14, 14}, {18, 18, 18, 6}, {10, 10, 10, 20},
		{5, 5, 5, 5}, {7, 7, 7, 7}, {9, 9, 9, 9}, {11, 11, 11, 11}, {13, 13, 13, 13},
	} {
		lines = append(lines, s.step("Wilson", wilson, size))
	}
	for _, size := range [][]int{{8, 8, 8, 8}, {10, 10, 10, 10}, {12, 12, 12, 12}} {
		lines = append(lines, s.step("Iwasaki", iwasaki, size))
	}
	t := s.table("A heatbath sweep, four of overrelaxation and the default measurements for SU(3) on one core, per link", lines...)
	for _, l := range lines[1:] {
		l.Remark = fmt.Sprintf("%.2f times the first", l.Nanoseconds/lines[0].Nanoseconds)
	}
	return t
}

func (s *Setup) step(name string, theory params.Theory, size []int) *Line {
	c := config(s.Kernels, 1, size...)
	c.Reach, c.Uneven = action.LocalReach(theory), true
	space := s.links(c)
	update := sampler.NewHeatbath(action.GaugeOf(theory).Bind(space), params.DefaultOverrelax)
	meter, U := measure.NewMeter(space, params.DefaultLoops(size)), space.NewConfiguration()
	var move sampler.Move
	return perLink(name, space, func() { space.Hot(U, fields.Draw{}) }, func() {
		move.Step++
		update.Step(U, move, nil)
		measure.Values(meter, space, U)
	})
}
