package coupling

// A siteLayer applies a siteMap to some sites. A network sees the frozen ones.
type siteLayer struct {
	*conditioner
	*scalarField
	site           *siteMap
	active, frozen []int
	before         scalars // a learner's active sites before the move
	x              column
}

func newSiteLayer(f *scalarField, c *conditioner, site *siteMap, active, frozen []int) *siteLayer {
	layer := &siteLayer{conditioner: c, scalarField: f, site: site, active: active, frozen: frozen}
	if f.force != nil {
		layer.before = newScalars(len(active))
	}
	return layer
}

// each sets the site map for one bundle after the other.
func (l *siteLayer) each(visit func(first int, sites []int)) {
	for first := 0; first < len(l.active); first += bundleRows {
		sites := l.active[first:min(first+bundleRows, len(l.active))]
		if l.take(len(sites)); first == 0 || l.network != nil {
			l.site.set(l.at(first, len(sites)))
		}
		visit(first, sites)
	}
}

// update changes x at some sites by a pass of the site map.
func (l *siteLayer) update(x scalars, sites []int, pass func(*column)) {
	x.gather(l.x[:], sites)
	pass(&l.x)
	x.scatter(l.x[:], sites)
}

func (l *siteLayer) condition() {
	if l.network != nil {
		l.phi.gather(l.in.numbers, l.frozen)
		l.network.Forward(l.in.numbers)
	}
}

// passOn adds the force that passes through the network: that of a pull, or minus that of a push.
func (l *siteLayer) passOn(pull bool) {
	if l.network == nil {
		return
	}
	l.network.Backward(l.in.numbers, pull)
	sign := 1.0
	if !pull {
		sign = -1
	}
	for i, site := range l.frozen {
		force := l.force.at(site)
		for s, d := range scalars(l.in.numbers).at(i) {
			force[s] += sign * d
		}
	}
}

func (l *siteLayer) forward() {
	if l.condition(); l.force != nil {
		l.phi.gather(l.before, l.active)
	}
	l.each(func(first int, sites []int) {
		l.update(l.phi, sites, l.site.forward)
		if l.gain(&l.site.slope); l.force != nil {
			l.update(l.force, sites, func(bar *column) { l.site.push(bar, l.pushed(len(sites))) })
			l.hand(first, len(sites))
		}
	})
	if l.force != nil {
		l.passOn(false)
	}
}

func (l *siteLayer) inverse() {
	l.condition()
	l.each(func(_ int, sites []int) {
		l.update(l.phi, sites, l.site.inverse)
		l.gain(&l.site.slope)
	})
}

func (l *siteLayer) pull() {
	l.each(func(first int, sites []int) {
		copy(l.x[:], l.before[first*Width:])
		l.site.forward(&l.x)
		l.update(l.force, sites, func(bar *column) { l.site.pull(bar, l.pulled(len(sites))) })
		l.hand(first, len(sites))
	})
	l.passOn(true)
}
