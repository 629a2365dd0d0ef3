package coupling

import "latflow/action/loop"

// stapleLayers has no networks. A layer moves the links along μ whose other coordinates have an even or an odd
// sum, each through the plaquette that it makes with one of its 2(D-1) staples. No such plaquette holds two of them.
// Successive layers overshoot and undo one another, and so build the correlations between plaquettes.
func (g *gaugeFlow) stapleLayers(m *Model, l lattice, b *builder) (layers []*gaugeLayer) {
	blocks, dims := m.blocks(), len(l)
	k, staples := newSpectral(g.eigensystem, blocks[0]), 2*(dims-1)
	for index, bl := range blocks {
		layer := &gaugeLayer{conditioner: b.tabulated(bl, k.mirror), kernel: k}
		if pass := 2 * dims * staples; index >= pass {
			layer.loops = layers[index-pass].loops
		} else {
			staple, mu, parity := index%staples, index/staples%dims, index/staples/dims
			along, across := loop.Forward(mu), loop.Forward((mu+1+staple/2)%dims)
			if staple%2 == 0 {
				across = -across
			}
			var loops []path
			for site := range l.volume() {
				if (l.parity(site)+l.coordinate(site, mu))%2 == parity {
					loops = append(loops, l.walk(site, loop.NewPath(along, across, -along, -across)))
				}
			}
			layer.loops = g.bundles(loops, bundleRows)
		}
		layers = append(layers, layer)
	}
	return layers
}
