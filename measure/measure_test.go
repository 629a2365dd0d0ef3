package measure_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"path/filepath"
	"slices"
	"testing"

	"latflow/action"
	"latflow/action/loop"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/testkit/need"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
	"latflow/io/config"
	"latflow/measure"
	"latflow/params"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g", what, got, want)
	}
}

// checkMeter wants the given values, and no others, of the last sample.
func checkMeter(t *testing.T, space *action.Space, m measure.Meter, U action.Field, want map[string]float64) {
	t.Helper()
	var rows [][]float64
	for range space.Samples() {
		rows = append(rows, slices.Repeat([]float64{math.NaN()}, len(m.Names())))
	}
	if m.Measure(U, rows); len(m.Names()) != len(want) {
		t.Errorf("the observables are %v, want %v", m.Names(), want)
	}
	for i, name := range m.Names() {
		near(t, name, rows[len(rows)-1][i], want[name], 1e-12)
	}
}

func line(s loop.Step, n int) loop.Path { return loop.NewPath(slices.Repeat([]loop.Step{s}, n)...) }

// meanLoop averages over the ordered planes for which keep holds.
func meanLoop(f *plain.Field, a, b int, keep func(temporal bool) bool) float64 {
	sum, count := 0.0, 0
	for _, site := range f.Sites() {
		for plane := range f.Dims * f.Dims {
			if mu, nu := plane/f.Dims, plane%f.Dims; mu != nu && keep(max(mu, nu) == f.Dims-1) {
				x, y := loop.Forward(mu), loop.Forward(nu)
				sum += real(f.Product(site, line(x, a)+line(y, b)+line(-x, a)+line(-y, b)).Trace())
				count += f.N
			}
		}
	}
	return sum / float64(count)
}

func TestGaugeObservables(t *testing.T) {
	all := func(bool) bool { return true }
	for _, group := range rig.Groups() {
		for _, extents := range [][]int{{6, 5}, {4, 3, 4}, {2, 3, 2, 4}} {
			t.Run(fmt.Sprint(group, extents), func(t *testing.T) {
				c := rig.Config(group, extents...)
				c.Samples = 2
				space := action.Links(rig.Backend(t, c))
				U, last, time := space.NewConfiguration(), space.Samples()-1, len(extents)-1
				space.Hot(U, fields.Draw{Key: 3})
				f := rig.Get(space, U, last)
				var polyakov, links complex128
				var charge float64
				for _, site := range f.Sites() {
					polyakov += f.Product(site, line(loop.Forward(time), extents[time])).Trace()
					charge += cmplx.Phase(f.Product(site, loop.NewPath(loop.Forward(0), loop.Forward(1), -loop.Forward(0), -loop.Forward(1))).Det()) / (2 * math.Pi)
				}
				want := map[string]float64{"plaquette": meanLoop(f, 1, 1, all), "wilson_1x2": meanLoop(f, 1, 2, all), "wilson_2x2": meanLoop(f, 2, 2, all),
					"wilson_3x2": meanLoop(f, 3, 2, all), "polyakov": cmplx.Abs(polyakov) / float64(f.N*f.Volume())}
				if f.Dims > 2 {
					want["plaquette_t"] = meanLoop(f, 1, 1, func(temporal bool) bool { return temporal })
					want["plaquette_s"] = meanLoop(f, 1, 1, func(temporal bool) bool { return !temporal })
				} else if !group.Special {
					want["q"] = charge
				}
				checkMeter(t, space, measure.NewMeter(space, []params.Loop{{R: 1, T: 2}, {R: 3, T: 2}, {R: 2, T: 2}}), U, want)

				for _, u := range f.Links {
					links += u.Trace()
				}
				plaquette, linkTrace := measure.NewFingerprint(space).Of(U, last)
				near(t, "the header's plaquette", plaquette, want["plaquette"], 1e-12)
				near(t, "the link trace", linkTrace, real(links)/float64(f.N*len(f.Links)), 1e-12)
			})
		}
	}
}

func TestScalarObservables(t *testing.T) {
	for _, extents := range [][]int{{4, 8}, {3, 2, 5}, {2, 3, 2, 2}} {
		c := rig.Config(rig.U(1), extents...)
		c.Samples = 1
		space := action.Scalars(rig.Backend(t, c))
		phi, time, volume := space.NewConfiguration(), len(extents)-1, float64(space.Lattice().Volume())
		space.Hot(phi, fields.Draw{Key: 3})
		values, want := map[loop.Offset]float64{}, map[string]float64{}
		rig.Sites(space, phi, space.Samples()-1, 1, func(site loop.Offset, v []float64) { values[site] = v[0] })
		for x, a := range values {
			want["phi"] += a / volume
			want["phi2"] += a * a / volume
			for y, b := range values {
				if separation := (y[time] - x[time] + extents[time]) % extents[time]; 2*separation <= extents[time] {
					want[fmt.Sprint("corr_", separation)] += a * b / volume
				}
			}
		}
		want["abs_phi"] = math.Abs(want["phi"])
		checkMeter(t, space, measure.NewMeter(space, nil), phi, want)
	}
}

// wilsonFlow returns the curve of the first sample.
func wilsonFlow(space *action.Space, U action.Field, step, time float64) (curve []wilsonFlowPoint) {
	shape := params.Shape{Size: space.Lattice().Extents(), N: space.Group().N, Special: true}
	o := measure.Observables(shape, nil, params.Measure{FlowStep: step, FlowTime: time})[0]
	for _, row := range o.Bind(space)(U, measure.Setting{}, never)[0] {
		curve = append(curve, wilsonFlowPoint{T: row[0], Energy: row[1], Q: row[2]})
	}
	return curve
}

func never() bool { return false }

// Constant Abelian flux through the planes 01 and 23 is a fixed point of the flow, with known E and Q.
func TestCloverOfConstantFlux(t *testing.T) {
	const extent = 4
	space := rig.Links(t, rig.SU(3), extent, extent, extent, extent)
	for _, quanta := range [][2]float64{{1, 1}, {1, -2}} {
		flux := [2]float64{2 * math.Pi * quanta[0] / (extent * extent), 2 * math.Pi * quanta[1] / (extent * extent)}
		U := space.NewConfiguration()
		space.Cold(U)
		rig.Put(space, U, 0, plain.NewField(rig.Algebra(space), space.Lattice().Extents(), func(x loop.Offset, mu int) plain.Matrix {
			angle := 0.0
			if mu%2 == 1 {
				angle = flux[mu/2] * float64(x[mu-1])
			} else if x[mu] == extent-1 {
				angle = -flux[mu/2] * extent * float64(x[mu+1])
			}
			return plain.Matrix{{cmplx.Rect(1, angle), 0, 0}, {0, cmplx.Rect(1, -angle), 0}, {0, 0, 1}}
		}))
		curve := wilsonFlow(space, U, 0.04, 0.1)
		if len(curve) != 4 || curve[3].T != 0.1 {
			t.Fatalf("the curve is %v", curve)
		}
		a, b := math.Sin(flux[0]), math.Sin(flux[1])
		near(t, "E", curve[3].Energy, 2*(a*a+b*b), 1e-12)
		near(t, "Q", curve[3].Q, 2*a*b*math.Pow(extent, 4)/(4*math.Pi*math.Pi), 1e-11)
	}
}

// The values are those that the files' own programs print, with the sign of Q as in Grid and GLU.
func TestWilsonFlowOfOtherPrograms(t *testing.T) {
	dir := need.Configs(t)
	for name, c := range map[string]struct {
		tolerance float64
		points    []wilsonFlowPoint
	}{
		"openqcd_8x4x4x4.cnfg": {2e-9, []wilsonFlowPoint{
			{T: 0, Energy: 1.976048662, Q: -0.060231439}, {T: 0.5, Energy: 0.235166766, Q: 0.004896980}, {T: 1, Energy: 0.059427108, Q: 0.001764462}}},
		"glu_4x6x6x8_2row.nersc": {2e-6, []wilsonFlowPoint{{T: 1, Energy: 0.218807, Q: 0.759611}}},
	} {
		file, err := config.Open(comm.Self(), filepath.Join(dir, name), config.Hints{})
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		setup := rig.Config(rig.SU(3), file.Shape.Size...)
		setup.Samples = 1
		space := action.Links(rig.Backend(t, setup))
		U := space.NewConfiguration()
		if _, err := file.Read(space.Host(U, 0), 1); err != nil {
			t.Fatal(err)
		}
		curve := wilsonFlow(space, U, 0.01, 1)
		for _, want := range c.points {
			got := curve[int(100*want.T)]
			near(t, fmt.Sprint(name, ": E at ", got.T), got.Energy, want.Energy, c.tolerance)
			near(t, fmt.Sprint(name, ": Q at ", got.T), got.Q, want.Q, c.tolerance)
		}
	}
}

// A wilsonFlowPoint is a row of the Wilson flow.
type wilsonFlowPoint struct{ T, Energy, Q float64 }
