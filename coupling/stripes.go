package coupling

import (
	"slices"

	"latflow/action"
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

func (g *gaugeFlow) stripeLayers(m *Model, l lattice, b *builder) (layers []*gaugeLayer) {
	blocks, dims := m.blocks(), len(l)
	k, wiring := newSpectral(g.eigensystem, blocks[0]), traceWiring(m.stripeLoops(), m.conjugates())
	shapes := slices.Clone(action.GaugeOf(m.Theory).Loops(dims)[0].Paths)
	for mu := 0; m.Architecture.Polyakov && mu < dims; mu++ {
		shapes = append(shapes, loop.NewPath(slices.Repeat([]loop.Step{loop.Forward(mu)}, l[mu])...))
	}
	type mask struct {
		loops  []bundle
		probes []probe
		rows   int
		plan   *nn.Plan
	}
	masks := map[stripe]mask{}
	for index, bl := range blocks {
		s := stripeOf(index, dims)
		if masks[s].plan == nil {
			var sites []int
			var loops []path
			for site := range l.volume() {
				if l.coordinate(site, s.nu)%stripePeriod == s.offset {
					sites, loops = append(sites, site), append(loops, l.plaquette(site, s.mu, s.nu))
				}
			}
			probes, given := g.probes(l, shapes, func(at step) bool {
				return at.link()%dims == s.mu && l.coordinate(at.link()/dims, s.nu)%stripePeriod == s.offset
			})
			masks[s] = mask{g.bundles(loops, bundleRows), probes, len(given), l.plan(bl.Shape, nn.Stencil(dims), given, sites, m.conjugates())}
		}
		mask := masks[s]
		layers = append(layers, &gaugeLayer{conditioner: b.network(bl, k.mirror, mask.plan, mask.rows, wiring), kernel: k, loops: mask.loops, probes: mask.probes})
	}
	return layers
}

// probes places some shapes at every site at which they hold no active link, and lists the sites that have any.
func (g *gaugeFlow) probes(l lattice, shapes []loop.Path, active func(step) bool) (probes []probe, sites []int) {
	loops, rows := make([][]path, len(shapes)), make([][]int, len(shapes))
	for site := range l.volume() {
		frozen := false
		for i, shape := range shapes {
			if p := l.walk(site, shape); !slices.ContainsFunc(p, active) {
				loops[i], rows[i], frozen = append(loops[i], p), append(rows[i], len(sites)), true
			}
		}
		if frozen {
			sites = append(sites, site)
		}
	}
	for i := range shapes {
		for _, b := range g.bundles(loops[i], bundleRows) {
			probes = append(probes, probe{b, g.pick(loopInputs*len(shapes), rows[i][b.first:][:b.rows], loopInputs*i)})
		}
	}
	return probes, sites
}
