package coupling

import (
	"slices"

	"latflow/action/loop"
	"latflow/internal/kernel/nn"
)

const stripePeriod = 4

// A stripe mask makes the links U_μ(x) with x_ν ≡ offset active, through their
// plaquettes in the μν plane.
type stripe struct{ mu, nu, offset int }

// stripeOf turns μ fastest and then the offset, so 4D layers move each link once.
func stripeOf(layer, dims int) stripe {
	mu := layer % dims
	return stripe{mu, (mu + 1 + layer/(stripePeriod*dims)%(dims-1)) % dims, layer / dims % stripePeriod}
}

// stripeLoops is the number of probes at a site.
func (m *Model) stripeLoops() int {
	dims := m.Theory.Dims
	if m.Architecture.Polyakov {
		return dims * (dims + 1) / 2
	}
	return dims * (dims - 1) / 2
}

// conjugates reports whether a stripe's network sees Im tr, and so runs on the
// conjugate field too. SU(2) has none, and SU(3) does without.
func (m *Model) conjugates() bool { return !m.Theory.Group.Special || m.Theory.Group.N > 3 }

// loopSigns are those of Re tr and Im tr under conjugation.
func loopSigns(loops int) []float64 { return slices.Repeat([]float64{1, -1}, loops) }

// stripeLayers takes the plaquettes by site and then plane.
func stripeLayers(m *Model, l lattice, b *builder, plaquettes []path) (layers []*gaugeLayer) {
	blocks, dims, group := m.blocks(), len(l), m.Theory.Group
	k := newSpectral(group, blocks[0])
	var signs []float64
	if m.conjugates() {
		signs = loopSigns(m.stripeLoops())
	}
	var all []path
	lines := map[[2]int]path{} // by first site and direction
	for site := range l.volume() {
		all = append(all, plaquettes[site*dims*(dims-1)/2:][:dims*(dims-1)/2]...)
		for mu := 0; m.Architecture.Polyakov && mu < dims; mu++ {
			line := [2]int{site - l.coordinate(site, mu)*l.stride(mu), mu}
			if lines[line] == nil {
				lines[line] = l.walk(site, loop.NewPath(slices.Repeat([]loop.Step{loop.Forward(mu)}, l[mu])...))
			}
			all = append(all, lines[line])
		}
	}
	type mask struct {
		loops  []path
		probes []probe
		plan   *nn.Plan
	}
	masks := map[stripe]*mask{}
	for index, bl := range blocks {
		s := stripeOf(index, dims)
		if masks[s] == nil {
			active := func(at step) bool {
				return at.link()%dims == s.mu && l.coordinate(at.link()/dims, s.nu)%stripePeriod == s.offset
			}
			made := new(mask)
			var sites []int
			for site := range l.volume() {
				if l.coordinate(site, s.nu)%stripePeriod == s.offset {
					sites, made.loops = append(sites, site), append(made.loops, l.plaquette(site, s.mu, s.nu))
				}
			}
			for i, p := range all {
				if !slices.ContainsFunc(p, active) {
					made.probes = append(made.probes, probe{p, loopInputs * i})
				}
			}
			made.plan = l.plan(bl.Shape, sites, signs != nil)
			masks[s] = made
		}
		mask := masks[s]
		c := b.network(bl, k.mirror, mask.plan, l.volume(), len(mask.loops), signs)
		layers = append(layers, &gaugeLayer{conditioner: c, kernel: k, loops: mask.loops, probes: mask.probes})
	}
	return layers
}
