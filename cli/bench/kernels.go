package bench

import (
	"fmt"

	"latflow/internal/kernel"
)

// kernels times the SU(3) kernels from the first cache, against the core's FMA peak.
func kernels(s *Setup) *Table {
	const run, calls, reals = 6, 500, 18
	set := s.Kernels
	unit := kernel.NewUnit(set, su3)
	var lines []*Line
	var operations []int
	for _, c := range []struct {
		name  string
		parts []string
	}{
		{"FMA peak", []string{"peak"}},
		{"product", []string{"mul3NNSet"}},
		{"product, added", []string{"mul3NAAdd"}},
		{"trace of a product", []string{"trace3ASet"}},
		{"sum of two matrices", []string{"combine18x2Set"}},
		{"projection on the algebra", []string{"project3Set"}},
		{"exponential update", []string{"expInvariants3", "expSeries3", "expApply3"}},
		{"two normal numbers", []string{"uniform2", "gaussian2"}},
	} {
		var op kernel.Op
		for i := range 4 {
			op.Arg[i] = unit.Scratch(reals)
			for j := range reals * set.Lanes * run {
				op.Arg[i].Tile(0, reals*set.Lanes*run)[j] = 0.5
			}
		}
		op.K[0], op.K[1] = 0.1, 0.1
		var parts []kernel.Kernel
		total := 0
		for _, name := range c.parts {
			k, count := kernel.Generated(set, name)
			parts, total = append(parts, k), total+count
		}
		operations = append(operations, total)
		lines = append(lines, &Line{Name: c.name, Kernels: set.Name, items: calls * run * set.Lanes, work: func() {
			for range calls {
				for _, k := range parts {
					k(&op, run)
				}
			}
		}})
	}
	t := s.table("SU(3) kernels on one core, per matrix", lines...)
	peak := float64(operations[0]) / lines[0].Nanoseconds
	for i, l := range lines {
		rate := float64(operations[i]) / l.Nanoseconds
		l.Remark = fmt.Sprintf("%4.1f Gflop/s, %3.0f%% of the peak", rate, 100*rate/peak)
	}
	return t
}
