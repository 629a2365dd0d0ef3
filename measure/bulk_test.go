package measure_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"latflow/action"
	"latflow/action/loop"
	"latflow/fields"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
	"latflow/measure"
	"latflow/params"
)

// loopBetween is the mean of the a×b loops of one plane that lie within some time slices.
func loopBetween(f *plain.Field, mu, nu, a, b, first, last int) float64 {
	var far loop.Offset
	far[mu], far[nu] = a, b
	sum, count := 0.0, 0
	for _, site := range f.Sites() {
		if t := site[f.Dims-1]; t >= first && t+far[f.Dims-1] <= last {
			sum, count = sum+real(f.Product(site, loop.Rectangle(mu, nu, a, b)).Trace()), count+f.N
		}
	}
	return sum / float64(count)
}

func plainBulk(f *plain.Field, section params.Measure) map[string]float64 {
	want, time, planes := map[string]float64{}, f.Dims-1, float64(f.Dims*(f.Dims-1))
	extent := f.Extents[time]
	first, last := section.BulkDistance, extent-1-section.BulkDistance
	weights := make([]float64, extent)
	for plane := range f.Dims * f.Dims {
		mu, nu := plane/f.Dims, plane%f.Dims
		if mu == nu {
			continue
		}
		for _, l := range section.WilsonLoops {
			want[l.Observable()] += loopBetween(f, mu, nu, l.R, l.T, first, last) / planes
		}
		plaquette, temporal := loopBetween(f, mu, nu, 1, 1, first, last), max(mu, nu) == time
		if want["plaquette"] += plaquette / planes; temporal && f.Dims > 2 {
			want["plaquette_t"] += plaquette / float64(2*time)
		} else if !temporal {
			want["plaquette_s"] += plaquette / (planes - float64(2*time))
		}
		for t := range extent {
			from, to, weight := t, t, 1.0
			if temporal {
				from, to = max(t-1, 0), min(t+1, extent-1)
				weight = float64(to-from) / 2
			}
			want[fmt.Sprint("plaquette_slice_", t)] += weight * loopBetween(f, mu, nu, 1, 1, from, to)
			weights[t] += weight
		}
	}
	for t, weight := range weights {
		want[fmt.Sprint("plaquette_slice_", t)] /= weight
	}
	for _, site := range f.Sites() {
		if f.Dims == 2 && !f.Special && site[1] >= first && site[1] < last {
			want["q"] += cmplx.Phase(f.Product(site, loop.Rectangle(0, 1, 1, 1)).Det()) / (2 * math.Pi)
		}
	}
	return want
}

func TestBulkObservables(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 2))
	for i, group := range append(rig.Groups(), rig.Groups()[:3]...) {
		dims := 2 + (i+i/6)%3
		section, side := params.Measure{BulkDistance: random.IntN(3)}, []int{2: 5, 3: 3, 4: 2}[dims]
		for area := range side * side { // a table, which shares products
			section.WilsonLoops = append(section.WilsonLoops, params.Loop{R: 1 + area/side, T: 1 + area%side})
		}
		if i >= 6 {
			section.WilsonLoops = []params.Loop{{R: side, T: 1 + random.IntN(side)}}
		}
		extents := slices.Repeat([]int{side + 1}, dims)
		extents[dims-1] += 2*section.BulkDistance + random.IntN(3)
		t.Run(fmt.Sprint(group, extents, section.BulkDistance), func(t *testing.T) {
			c := rig.Config(group, extents...)
			c.Samples, c.Uneven = 1+random.IntN(2), true
			space := action.OpenLinks(rig.Backend(t, c))
			U, meter := space.NewConfiguration(), measure.MeterOf(space, section)
			space.Hot(U, fields.Draw{Key: 3})
			checkMeter(t, space, meter, U, plainBulk(rig.Get(space, U, space.Samples()-1), section))
		})
	}
}

// A field that does not depend on time, and has no electric part, flows in every slice as on the torus. At the ends that
// needs both the half weight and the doubled drift. A random field's first clovers are those of the torus too.
func TestWilsonFlowBetweenOpenEnds(t *testing.T) {
	const extent, distance = 6, 2
	size := []int{3, 2, 4, extent}
	flow := func(f *plain.Field, open bool, time float64) []float64 {
		shape, section := params.Shape{Size: size, N: 3, Special: true, Open: open}, params.Measure{FlowStep: 0.05, FlowTime: time}
		if f = f.Clone(); open {
			section.BulkDistance = distance
			for _, site := range f.Sites()[f.Volume()-f.Volume()/extent:] {
				f.SetLink(site, 3, plain.Zero(3))
			}
		}
		space := action.NewSpace(rig.Backend(t, rig.Config(rig.SU(3), size...)), shape)
		U, probe := space.NewConfiguration(), measure.Observables(shape, nil, section)[0].Bind(space)
		space.Cold(U)
		rig.Put(space, U, 0, f)
		curve := probe(U, measure.Setting{}, never)[0]
		return curve[len(curve)-1]
	}
	random := plain.Haar(action.Algebra(4, rig.SU(3)), size, 1)
	static := plain.NewField(random.Algebra, size, func(x loop.Offset, mu int) plain.Matrix {
		if x[3] = 0; mu == 3 {
			return plain.Identity(3)
		}
		return random.Link(x, mu)
	})
	torus, row := flow(static, false, 0.3), flow(static, true, 0.3)
	for _, E := range append(row[3:][:extent-2:extent-2], row[1]) {
		near(t, "E", E, torus[1], 1e-12)
	}

	// The bulks of three shifts tile the torus.
	var E, Q float64
	for shift := 0; shift < extent; shift += extent - 2*distance {
		row := flow(random.Translate(loop.Offset{3: shift}), true, 0)
		energies, charges := row[3:], row[3+extent-2:]
		near(t, "the bulk's E", row[1], (energies[1]+energies[2])/2, 1e-12)
		near(t, "the bulk's Q", row[2], charges[1]+charges[2], 1e-12)
		E, Q = E+row[1]/3, Q+row[2]
	}
	torus = flow(random, false, 0)
	near(t, "E", E, torus[1], 1e-12)
	near(t, "Q", Q, torus[2], 1e-12)
}
