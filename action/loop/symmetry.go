package loop

import "slices"

// A symmetry is an element of the point group: it takes the step forward
// along mu to its own element mu.
type symmetry [MaxDims]Step

// pointGroup lists the 2^dims dims! signed permutations of the axes.
func pointGroup(dims int) []symmetry {
	group := []symmetry{{}}
	for mu := range dims {
		var larger []symmetry
		for _, g := range group {
			for nu := range mu + 1 {
				for _, s := range []Step{Forward(mu), -Forward(mu)} {
					h := g
					h[mu], h[nu] = g[nu], s
					larger = append(larger, h)
				}
			}
		}
		group = larger
	}
	return group
}

func (g symmetry) step(s Step) Step {
	if s < 0 {
		return -g[s.Axis()]
	}
	return g[s.Axis()]
}

func (g symmetry) offset(o Offset) Offset {
	var image Offset
	for mu, s := range g {
		if s > 0 {
			image[s.Axis()] = o[mu]
		} else if s < 0 {
			image[s.Axis()] = -o[mu]
		}
	}
	return image
}

func (g symmetry) product(p product) product {
	image := make(product, len(p))
	for i, l := range p {
		path := []byte(l.Path)
		for j := range path {
			path[j] = byte(g.step(l.Path.At(j)))
		}
		image[i] = Loop{g.offset(l.Start), Path(path)}.leastRotation()
	}
	slices.SortFunc(image, compareLoops)
	return image
}

// Symmetrize returns the sum of the distinct complex products in the orbit of
// the product of the loops under translations, the point group and
// conjugation. A product and its conjugate make one monomial of weight 2; a
// product that is its own conjugate has weight 1. Every member of an orbit
// gives the same term, with its monomials in the same order.
//
// The loops must be closed and lie in a's dimensions. Any that only retrace
// themselves are left out.
func (a Algebra) Symmetrize(loops ...Loop) Term {
	p, _ := newProduct(loops)
	return orbit(p, pointGroup(a.Dims))
}

func orbit(p product, group []symmetry) Term {
	weight := 2.0
	if slices.Equal(p, p.conjugate()) {
		weight = 1
	}
	images := make([]product, len(group))
	for i, g := range group {
		images[i] = g.product(p).anchor()
		if c := images[i].conjugate().anchor(); compareProducts(c, images[i]) < 0 {
			images[i] = c
		}
	}
	slices.SortFunc(images, compareProducts)
	images = slices.CompactFunc(images, slices.Equal)
	monomials := make([]Monomial, len(images))
	for i, image := range images {
		monomials[i] = Monomial{weight, image}
	}
	return Term{Monomials: monomials}
}

// Plaquette returns the sum of 2 Re tr over the plaquettes, each once.
func (a Algebra) Plaquette() Term { return a.Symmetrize(Loop{Path: Rectangle(0, 1, 1, 1)}) }

// representative returns the least product in a symmetrized term.
func (t Term) representative() product { return t.Monomials[0].Loops }

// orbitSize counts the complex products per site in a symmetrized term.
func (t Term) orbitSize() float64 { return t.Monomials[0].Weight * float64(len(t.Monomials)) }
