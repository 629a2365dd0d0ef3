package measure

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"latflow/measure/stats"
)

// A run with open boundaries has profiles in time. They show whether the ends reach into the bulk, and they give chi_top.

// The families of results that derive from the charges of the slices.
const (
	chargeSquaredSlices = "q2_slice_"
	chargeCorrelator    = "q_corr_"
)

func describeProfiles() Description {
	profile := func(family, x, y, caption string) Traits {
		return Traits{Name: family, Profile: true, Minor: true, Plot: &Plot{Name: family + "profile", X: x, Y: y, Caption: caption + ", where it is reliable."}}
	}
	const slice = "time slice"
	plaquette := profile(plaquetteSlices, slice, "plaquette", "The plaquette of each time slice")
	plaquette.FluxEffect = onPlaquette
	flowed := []Traits{
		profile(energySlices, slice, "E", "The clover energy of each time slice, at the Wilson-flow time of Q"),
		profile(chargeSquaredSlices, slice, "⟨Q(t)²⟩ / spatial volume", "The squared charge of each time slice"),
		profile(chargeCorrelator, "time separation r", "C(r)", "The correlator of the slices' charges in the bulk"),
	}
	for i := range flowed {
		flowed[i].FluxEffect, flowed[i].Topological = ruledByFlux, i > 0
	}
	return Description{Results: append([]Traits{plaquette}, flowed...), derive: judgeLoops}
}

// judgeLoops rejects the loops of the bulk, and in 2D its charge, unless the plaquette is flat there.
func judgeLoops(q Quantities, e *Ensemble) error {
	if !e.IsOpen() {
		return nil
	}
	plaquettes, err := e.profile(plaquetteSlices, 0, e.History.Series)
	if err != nil {
		return err
	}
	fault := notFlat(Plaquette, plaquettes, e.BulkDistance, e.BulkDistance/4)
	for _, name := range e.columns() {
		if !strings.HasPrefix(name, plaquetteSlices) {
			q[name].Fault = cmp.Or(q[name].Fault, fault)
		}
	}
	if len(e.Size) == 2 && q[ChargeSquared] != nil {
		q[ChargeSquared].Fault = q[Charge].Fault
	}
	return nil
}

// profile returns a family of columns by time. It is nil at the slices that are missing at each end.
func (e *Ensemble) profile(family string, missing int, column func(name string) stats.Series) ([]stats.Series, error) {
	if len(e.Size) == 0 || e.BulkDistance < missing || e.Size[len(e.Size)-1] <= 2*e.BulkDistance {
		return nil, fmt.Errorf("the lattice %v has no bulk at the distance %d", e.Size, e.BulkDistance)
	}
	profile := make([]stats.Series, e.Size[len(e.Size)-1])
	for i, name := range numbered(family, missing, len(profile)-missing) {
		if profile[missing+i] = column(name); profile[missing+i] == nil {
			return nil, fmt.Errorf("open boundaries need the column %s, which the tables lack", name)
		}
	}
	return profile, nil
}

// meanOf averages some series of one shape, sample by sample.
func meanOf(list []stats.Series) stats.Series {
	mean := list[0].Map(func(float64) float64 { return 0 })
	for _, series := range list {
		addScaled(mean, 1/float64(len(list)), series)
	}
	return mean
}

func addScaled(sum stats.Series, k float64, x stats.Series) {
	for r, chain := range x {
		floats.AddScaled(sum[r], k, chain)
	}
}

// notFlat is the reason if a profile differs from its mean over the bulk, at the bulk's edges. Those include a margin
// of slices outside it: the effect of an end grows exponentially there, and so shows before it moves the mean.
func notFlat(name string, profile []stats.Series, distance, margin int) string {
	const (
		maxPull = 4
		minBulk = 3 // slices, so that some are no edge
	)
	if len(profile)-2*distance < minBulk {
		return fmt.Sprintf("the bulk needs %d time slices to show that it is flat", minBulk)
	}
	var edges []stats.Series
	for t := distance - margin; t <= distance; t++ {
		edges = append(edges, profile[t], profile[len(profile)-1-t])
	}
	excess, bulk := meanOf(edges), meanOf(profile[distance:len(profile)-distance])
	addScaled(excess, -1, bulk)
	if e := stats.Mean(excess); e.Samples >= stats.MinSamples && math.Abs(e.Mean) > maxPull*e.Error {
		return fmt.Sprintf("the ends reach the bulk: the %s at its edges is %.2g errors off; raise measure.bulk_distance or the time extent", name, math.Abs(e.Mean)/e.Error)
	}
	return ""
}

// addProfiles adds the results by slice at one time of the Wilson flow, rejects the scales unless the energy is flat at
// another, and adds chi_top = Σ C(r) over |r| up to a range, where C(r) = ⟨Q(t) Q(t + r)⟩ / V_space within the bulk.
func (c curves) addProfiles(q Quantities, e *Ensemble, at int, t0 float64) error {
	// C(r) is about as wide as the radius √(8t) of the smoothing or, at t0, of an instanton, and then falls with the pseudoscalar mass.
	const radii = 2
	profile := func(family string, k int) ([]stats.Series, error) {
		return e.profile(family, 1, func(name string) stats.Series { return c.column(name, c.times[k]) })
	}
	if !(t0 > 0) { // the Wilson flow has not reached it
		t0 = c.times[len(c.times)-1]
	}
	energies, errE := profile(energySlices, at)
	charges, errQ := profile(chargeSlices, at)
	nearT0, errT0 := profile(energySlices, floats.NearestIdx(c.times, t0))
	if err := cmp.Or(errE, errQ, errT0); err != nil {
		return err
	}
	// The effect of an end on E falls by e in about √t0. With this margin, one that passes moves t0 by half its error at most.
	fault := notFlat("flowed energy", nearT0, e.BulkDistance, min(int(math.Sqrt(8*t0)), e.BulkDistance-1))
	for _, scale := range []string{"t0", "w0"} {
		q[scale].Fault = cmp.Or(q[scale].Fault, fault)
	}
	space, rough := volume(e.Size[:3]), q[Charge].Fault
	for t := 1; t < len(charges)-1; t++ {
		q[energySlices+strconv.Itoa(t)] = &Quantity{Chain: energies[t]}
		q[chargeSquaredSlices+strconv.Itoa(t)] = &Quantity{Chain: charges[t].Map(func(Q float64) float64 { return Q * Q / space }), Fault: rough}
	}
	bulk, reach := charges[e.BulkDistance:len(charges)-e.BulkDistance], int(math.Ceil(radii*math.Sqrt(8*max(t0, c.times[at]))))
	chi := &Quantity{Chain: bulk[0].Map(func(float64) float64 { return 0 }), Inputs: []string{"t0"}, Fault: rough}
	for r := range min(reach+1, len(bulk)) {
		C := correlate(bulk, r, 1/space)
		q[chargeCorrelator+strconv.Itoa(r)] = &Quantity{Chain: C, Fault: cmp.Or(rough, fault)}
		addScaled(chi.Chain, float64(min(r+1, 2)), C) // for r and -r
	}
	if reach >= len(bulk) {
		chi.Fault = cmp.Or(rough, fmt.Sprintf("the charge's correlator needs a bulk of %d time slices, not %d", reach+1, len(bulk)))
	}
	q["chi_top"] = chi
	return nil
}

// correlate is k x(t) x(t + r), averaged over t.
func correlate(x []stats.Series, r int, k float64) stats.Series {
	C := x[0].Map(func(float64) float64 { return 0 })
	for t := range x[r:] {
		for chain, sums := range C {
			for i := range sums {
				sums[i] += k / float64(len(x)-r) * x[t][chain][i] * x[t+r][chain][i]
			}
		}
	}
	return C
}
