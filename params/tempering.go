package params

import "slices"

// Tempering is the [tempering] section. It is zero unless it is Enabled.
type Tempering struct {
	Enabled     bool
	Defect      Optional[int] // the defect's side
	DefectCount int           // in each lattice
	Replicas    Optional[int]
	SwitchSteps Optional[int] // local steps within a swap
	Rounds      Optional[int] // of swaps, in each step
	Flow        Optional[bool]
}

// The limits of that section.
const (
	MaxDefect      = 16
	MaxDefectCount = 64
	leastReplicas  = 2
	MaxReplicas    = 1024
	MaxSwitchSteps = 10_000
	MaxRounds      = 1000
)

// slicesPerDefect are the two time slices whose links a swap changes, and two more, which no rectangle can span.
const slicesPerDefect = 4

func (j *Job) temperingKeys() []key {
	t := &j.Tempering
	off := !t.Enabled
	return []key{
		{name: "tempering.enabled", field: defaulted(&t.Enabled, boolean, false), only: gauge, omitted: off, then: func(r *reader) {
			t.Enabled = t.Enabled || r.hasTempering && !r.has("tempering.enabled")
		}},
		{name: "tempering.defect", field: optional(&t.Defect, some(integer(1, MaxDefect))), only: gauge, unused: off, chosen: true},
		{name: "tempering.defect_count", field: defaulted(&t.DefectCount, integer(1, MaxDefectCount), 1), only: gauge, unused: off},
		{name: "tempering.replicas", field: optional(&t.Replicas, some(integer(leastReplicas, MaxReplicas))), only: gauge, unused: off, chosen: true},
		{name: "tempering.switch_steps", field: optional(&t.SwitchSteps, some(integer(0, MaxSwitchSteps))), only: gauge, unused: off, chosen: true},
		{name: "tempering.rounds", field: optional(&t.Rounds, some(integer(1, MaxRounds))), only: gauge, unused: off, chosen: true},
		{name: "tempering.flow", field: optional(&t.Flow, some(boolean)), only: gauge, unused: off, chosen: true},
	}
}

func (r *reader) checkTempering(j *Job) {
	t, size := j.Tempering, j.Lattice.Size
	switch method := j.Sample.Method; {
	case r.hasTempering && j.Theory.Kind != Gauge:
		r.fail("[tempering]", "belongs to theory.kind = %q, but this job's kind is %q", Gauge, j.Theory.Kind)
	case !t.Enabled:
	case method != Heatbath && method != HMC:
		r.fail("sample.method", "[tempering] takes %q or %q, not %q; or set tempering.enabled = false", Heatbath, HMC, method)
	case j.Lattice.Boundary == Open:
		r.fail("lattice.boundary", "[tempering] is for a periodic lattice, and open boundaries need none; remove one of them")
	case j.Parallel.Device == CUDA:
		r.fail("parallel.device", "%q does not run [tempering]; use %q", CUDA, CPU)
	case j.Theory.Wraps(size):
		r.fail("lattice.size", "[tempering] with rectangles needs every extent above 2")
	case t.Defect.Value > j.LargestDefect():
		r.fail("tempering.defect", "a defect of side %d does not fit: the shortest spatial extent is %d", t.Defect.Value, j.LargestDefect())
	case t.DefectCount > max(1, size[len(size)-1]/slicesPerDefect):
		r.fail("tempering.defect_count", "%d defects do not fit: each needs %d time slices of its own, and there are %d", t.DefectCount, slicesPerDefect, size[len(size)-1])
	case t.Replicas.Or(leastReplicas)*j.Sample.Chains > MaxChains:
		r.fail("tempering.replicas", "%d replicas of %d chains are more than %d lattices", t.Replicas.Or(leastReplicas), j.Sample.Chains, MaxChains)
	}
}

// LargestDefect is the side of the largest defect that fits the job's lattice.
func (j *Job) LargestDefect() int { return slices.Min(j.Lattice.Size[:j.Lattice.Dim()-1]) }
