package exact

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"latflow/internal/testkit/reference"
	"latflow/params"
)

func u(n int) params.Group  { return params.Group{N: n} }
func su(n int) params.Group { return params.Group{N: n, Special: true} }

func near(t rapid.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.15g, want %.15g within %.1g", what, got, want, tolerance)
	}
}

func solve(t rapid.TB, group params.Group, beta float64, lx, lt int, loops ...params.Loop) Answers {
	t.Helper()
	a, err := Torus(group, beta, []int{lx, lt}, loops)
	if err != nil {
		t.Fatalf("%s at beta %g on %dx%d: %v", group, beta, lx, lt, err)
	}
	return a
}

func TestReferenceTori(t *testing.T) {
	for _, torus := range reference.Tori() {
		t.Run(torus.String(), func(t *testing.T) {
			a := solve(t, torus.Group, torus.Beta, torus.Size[0], torus.Size[1], params.Loop{R: 1, T: 2}, params.Loop{R: 2, T: 2})
			near(t, "log Z", a.LogZ, torus.LogZ, 5.1e-10)
			for name, want := range torus.Observables() {
				near(t, name, a.Values[name], want, 5.1e-10)
			}
		})
	}
}

func TestHaarMeasure(t *testing.T) {
	for _, group := range []params.Group{u(1), u(3), su(2), su(32)} {
		a := solve(t, group, 0, 3, 5)
		near(t, "log Z", a.LogZ, 0, 0)
		near(t, "plaquette", a.Values["plaquette"], 0, 0)
		if !group.Special {
			near(t, "q2", a.Values["q2"], 15.0/12, 1e-14)
		}
	}
}

func TestStrongCoupling(t *testing.T) {
	for _, beta := range []float64{1e-300, 1e-14} {
		for group, slope := range map[params.Group]float64{u(1): 0.5, u(4): 1.0 / 32, su(2): 0.25, su(3): 1.0 / 18} {
			near(t, group.String(), solve(t, group, beta, 2, 2).Values["plaquette"]/beta, slope, 1e-12)
		}
	}
}

// Each generator holds 1/2 of action per plaquette. The determinants cancel
// over hundreds of bits here.
func TestWeakCoupling(t *testing.T) {
	const beta = 1e6
	for _, group := range []params.Group{u(1), u(2), su(2), su(3), su(8), su(16)} {
		generators := float64(group.N * group.N)
		if group.Special {
			generators--
		}
		a := solve(t, group, beta, 65536, 65536)
		near(t, group.String(), (1-a.Values["plaquette"])*2*beta/generators, 1, generators/beta)
	}
}

// Gross and Witten's plaquette is g/2 up to g = β/N² = 1, and then 1 - 1/2g.
func TestLargeN(t *testing.T) {
	near(t, "strong", solve(t, u(32), 0.25*1024, 16, 16).Values["plaquette"], 0.125, 1e-12)
	near(t, "weak", solve(t, u(32), 2*1024, 16, 16).Values["plaquette"], 0.75, 1e-4)
}

func TestPlaquetteIsTheSlopeOfLogZ(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := rapid.SampledFrom([]params.Group{u(1), u(2), su(2), su(3), su(4)}).Draw(t, "group")
		beta := rapid.Float64Range(0.1, 12).Draw(t, "beta")
		lx, lt := rapid.IntRange(2, 5).Draw(t, "lx"), rapid.IntRange(3, 9).Draw(t, "lt")
		const h = 1e-4
		slope := (solve(t, group, beta+h, lx, lt).LogZ - solve(t, group, beta-h, lx, lt).LogZ) / (2 * h * float64(lx*lt))
		near(t, "plaquette", solve(t, group, beta, lx, lt).Values["plaquette"], slope, 1e-8)
	})
}

// For SU(2) the sum over shifts has the closed form a_d = 2d I_d(β)/β. This
// checks the strided sum, and loops that cover most of the torus.
func TestSU2ClosedForm(t *testing.T) {
	for _, beta := range []float64{3, 63, 65, 5000} {
		const volume, area = 16, 9
		bessel := scaledBessel(beta, 128, 8)
		c := func(d int) float64 { return math.Exp(bigLog(&bessel[d]) - bigLog(&bessel[1])) }
		var z, loop float64
		for d := 1; d+1 < len(bessel); d++ {
			z += math.Pow(c(d), volume)
			ratio := float64(d+1) / float64(d)
			loop += ratio*math.Pow(c(d), volume-area)*math.Pow(c(d+1), area) + math.Pow(c(d+1), volume-area)*math.Pow(c(d), area)/ratio
		}
		a := solve(t, su(2), beta, 4, 4, params.Loop{R: 3, T: 3})
		near(t, "log Z", a.LogZ, volume*(beta+bigLog(&bessel[1])+math.Log(2/beta))+math.Log(z), 1e-10)
		near(t, "wilson_3x3", a.Values["wilson_3x3"], loop/(2*z), 1e-12)
	}
}

// On a large torus the plaquettes are independent, and each is an integral
// over its eigenvalues (Weyl).
func TestAgainstWeylIntegration(t *testing.T) {
	for _, c := range []struct {
		n    int
		beta float64
	}{{2, 1.5}, {2, 9}, {3, 6}, {3, 14}} {
		const side = 1000
		logZ, plaquette, angle2 := weyl(c.n, c.beta)
		a := solve(t, u(c.n), c.beta, side, side, params.Loop{R: 2, T: 3})
		near(t, "log Z / V", a.LogZ/(side*side), logZ, 1e-11)
		near(t, "plaquette", a.Values["plaquette"], plaquette, 1e-11)
		near(t, "wilson_2x3", a.Values["wilson_2x3"], math.Pow(plaquette, 6), 1e-11)
		near(t, "q2 / V", a.Values["q2"]/(side*side), angle2/(4*math.Pi*math.Pi), 1e-7)
	}
}

// weyl integrates one U(n) matrix over φ = arg det, by Simpson's rule, and
// n - 1 eigen-angles, in which the integrand is periodic.
func weyl(n int, beta float64) (logZ, plaquette, angle2 float64) {
	const intervals, points = 200, 32
	var haar, z float64
	for k := 0; k <= intervals; k++ {
		phi, simpson := math.Pi*(2*float64(k)/intervals-1), float64(2+2*(k%2))
		if k == 0 || k == intervals {
			simpson = 1
		}
		for index := range int(math.Pow(points, float64(n-1))) {
			angles := []float64{phi}
			for ; len(angles) < n; index /= points {
				angle := 2 * math.Pi * float64(index%points) / points
				angles[0] -= angle
				angles = append(angles, angle)
			}
			measure, trace := simpson, 0.0
			for i, a := range angles {
				trace += math.Cos(a) / float64(n)
				for _, b := range angles[:i] {
					measure *= 1 - math.Cos(a-b)
				}
			}
			w := measure * math.Exp(beta*trace)
			haar, z, plaquette, angle2 = haar+measure, z+w, plaquette+w*trace, angle2+w*phi*phi
		}
	}
	return math.Log(z / haar), plaquette / z, angle2 / z
}

// u2 is a 2×2 unitary matrix, by rows.
type u2 [4]complex128

func (a u2) mul(b u2) u2 {
	return u2{a[0]*b[0] + a[1]*b[2], a[0]*b[1] + a[1]*b[3], a[2]*b[0] + a[3]*b[2], a[2]*b[1] + a[3]*b[3]}
}

func (a u2) dagger() u2 {
	return u2{cmplx.Conj(a[0]), cmplx.Conj(a[2]), cmplx.Conj(a[1]), cmplx.Conj(a[3])}
}

func haarU2(rng *rand.Rand) u2 {
	a, b := complex(rng.NormFloat64(), rng.NormFloat64()), complex(rng.NormFloat64(), rng.NormFloat64())
	phase := cmplx.Rect(1/math.Hypot(cmplx.Abs(a), cmplx.Abs(b)), 2*math.Pi*rng.Float64())
	return u2{phase * a, phase * b, -phase * cmplx.Conj(b), phase * cmplx.Conj(a)}
}

// Reweighting Haar links on 2×2 sites checks the finite-volume terms of U(2).
func TestAgainstMonteCarloOnFourSites(t *testing.T) {
	const beta, samples = 2.0, 400_000
	a := solve(t, u(2), beta, 2, 2)
	want := [3]float64{1, a.Values["plaquette"], a.Values["q2"]}
	rng := rand.New(rand.NewPCG(1, 2))
	var sum, squares [3]float64
	for range samples {
		var x, y [4]u2 // bit 0 of a site is its x coordinate, bit 1 its y
		for site := range 4 {
			x[site], y[site] = haarU2(rng), haarU2(rng)
		}
		var plaquette, q float64
		for site := range 4 {
			p := x[site].mul(y[site^1]).mul(x[site^2].dagger()).mul(y[site].dagger())
			plaquette += real(p[0]+p[3]) / 8
			q += cmplx.Phase(p[0]*p[3]-p[1]*p[2]) / (2 * math.Pi)
		}
		w := math.Exp(4*beta*plaquette - a.LogZ)
		for i, residual := range [3]float64{w - want[0], w * (plaquette - want[1]), w * (q*q - want[2])} {
			sum[i] += residual
			squares[i] += residual * residual
		}
	}
	for i, name := range []string{"Z", "plaquette", "q2"} {
		near(t, name+" residual", sum[i]/samples, 0, 4*math.Sqrt(squares[i])/samples)
	}
}

func TestFrozenChargeIsZero(t *testing.T) {
	for _, group := range []params.Group{u(1), u(2)} {
		near(t, "q2", solve(t, group, 2000, 4, 4).Values["q2"], 0, 0)
	}
}

func TestWorkIsBounded(t *testing.T) {
	e, err := newExpansion(su(3), 6)
	if err != nil {
		t.Fatal(err)
	}
	e.work = maxWork
	if err := e.add(shape{1}); !errors.Is(err, errTooCostly) {
		t.Errorf("got %v, want errTooCostly", err)
	}
}

func TestHopelessSumsAreKnownBeforehand(t *testing.T) {
	unitary := func(n int) params.Group { return params.Group{N: n} }
	for _, c := range []struct {
		group        params.Group
		beta, volume float64
	}{{unitary(1), 1e4, 4}, {su(2), 1e5, 4}, {su(3), 6, 4}, {su(3), 2000, 64}, {unitary(2), 2000, 64}, {su(4), 500, 64}, {su(8), 100, 64}} {
		if e, err := expand(c.group, c.beta, c.volume); err != nil || e.leastWork(c.beta, c.volume) > float64(e.work) {
			t.Errorf("%+v takes less work than its low estimate, or fails: %v", c, err)
		}
	}
	for _, group := range []params.Group{su(3), unitary(3), su(8)} {
		if e, err := newExpansion(group, params.MaxCoupling); err != nil || e.leastWork(params.MaxCoupling, 64) <= maxWork {
			t.Errorf("%v is not known to be hopeless: %v", group, err)
		}
	}
}

func TestTorusRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		group params.Group
		beta  float64
		size  []int
		loops []params.Loop
	}{
		"group":  {su(33), 1, []int{4, 4}, nil},
		"nan":    {u(1), math.NaN(), []int{4, 4}, nil},
		"3D":     {u(1), 1, []int{4, 4, 4}, nil},
		"extent": {u(1), 1, []int{4, 0}, nil},
		"loop":   {u(1), 1, []int{4, 8}, []params.Loop{{R: 4, T: 4}}},
	} {
		if _, err := Torus(c.group, c.beta, c.size, c.loops); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestForJob(t *testing.T) {
	const gauge, scalar = "group = 'u1'\nbeta = 1", "kind = 'phi4'\nm2 = 1\nlambda = 0"
	for _, c := range []struct{ theory, set, observable string }{
		{gauge, "seed=1", "wilson_2x2"},
		{gauge, "theory.action=iwasaki", ""},
		{gauge, "lattice.size=[4,4,4]", ""},
		{scalar, "lattice.size=[4,4,4]", "m_eff_1"},
		{scalar, "theory.lambda=1", ""},
	} {
		job, err := params.Parse("job.toml", []byte("lattice.size = [4, 4]\nsample.method = 'hmc'\n[theory]\n"+c.theory), []string{c.set})
		if err != nil {
			t.Fatal(err)
		}
		a, err := ForJob(job)
		if c.observable == "" && !errors.Is(err, ErrUnknown) || c.observable != "" && a.Values[c.observable] <= 0 {
			t.Errorf("%s: got %v, %v", c.set, a, err)
		}
	}
}

func BenchmarkTorus(b *testing.B) {
	for _, torus := range reference.Tori() {
		b.Run(torus.String(), func(b *testing.B) {
			for b.Loop() {
				solve(b, torus.Group, torus.Beta, torus.Size[0], torus.Size[1])
			}
		})
	}
}
