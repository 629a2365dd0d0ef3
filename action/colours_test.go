package action

import (
	"testing"

	"pgregory.net/rapid"

	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
)

// checkColours wants each site in one colour, and in another than the sites at the given offsets.
func checkColours(t rapid.TB, lattice decomp.Lattice, colours []*program.Colour, partners []loop.Offset) {
	colourOf := make([]int, lattice.Volume())
	for i := range colourOf {
		site, count := decomp.Site(i, lattice.Size), 0
		for c, colour := range colours {
			if colour.Contains(site) {
				colourOf[i], count = c, count+1
			}
		}
		if count != 1 {
			t.Fatalf("%v: %v has %d colours", lattice, site, count)
		}
	}
	for i, colour := range colourOf {
		for _, offset := range partners {
			other := decomp.Site(i, lattice.Size)
			for mu := range other {
				_, other[mu] = decomp.Wrap(other[mu]+offset[mu], lattice.Size[mu])
			}
			if colourOf[decomp.Index(other, lattice.Size)] == colour {
				t.Fatalf("%v: %v has the colour of the site %v before it", lattice, other, offset)
			}
		}
	}
}

// linkColours are those of the passes that update the links along mu.
func linkColours(lattice decomp.Lattice, mu, reach int) (colours []*program.Colour) {
	if reach == 1 {
		return colouring(lattice, mu, reach)
	}
	var labels [decomp.MaxDims][]int
	labels[mu] = layers(lattice.Size[mu])
	for _, lines := range colouring(lattice, mu, reach) {
		for _, layer := range byLabel(labels) {
			colours = append(colours, within(layer, lines))
		}
	}
	return colours
}

func checkLattice(t rapid.TB, extents ...int) {
	lattice := decomp.NewLattice(extents...)
	var neighbours []loop.Offset
	rectanglesFit := true
	for mu, extent := range extents {
		neighbours, rectanglesFit = append(neighbours, loop.Offset{}.Move(loop.Forward(mu))), rectanglesFit && extent > 2
	}
	checkColours(t, lattice, colouring(lattice, lattice.Dims, 1), neighbours)
	terms, _ := Gauge{C1: 1}.Terms(Algebra(lattice.Dims, fields.Group{N: 3, Special: true}))
	for mu := range lattice.Dims {
		var partners []loop.Offset // the links along mu in the staples
		for _, term := range terms {
			partners = append(partners, inLoops(term, mu)...)
			if reach := term.Span(); reach == 1 || rectanglesFit {
				checkColours(t, lattice, linkColours(lattice, mu, reach), partners)
			}
		}
	}
}

func TestColoursAreProperAndComplete(t *testing.T) {
	for a := 2; a <= 30; a++ {
		for b := 2; b <= 9; b++ {
			checkLattice(t, a, b)
		}
	}
	rapid.Check(t, func(t *rapid.T) { checkLattice(t, rapid.SliceOfN(rapid.IntRange(2, 7), 3, 4).Draw(t, "extents")...) })
}

func TestEachLeaderHasItsFollower(t *testing.T) {
	for extent := 3; extent <= 200; extent++ {
		labels := layers(extent)
		for x, label := range labels {
			if next := labels[(x+1)%extent]; (label == leaders) != (next == followers) {
				t.Fatalf("site %d of the layers %v", x, labels)
			}
		}
	}
}

// inLoops lists the offsets between any two links along mu in one loop of a term.
func inLoops(term loop.Term, mu int) (partners []loop.Offset) {
	for _, m := range term.Monomials {
		var at loop.Offset
		var links []loop.Offset
		path := m.Loops[0].Path
		for k := range len(path) {
			next := at.Move(path.At(k))
			switch path.At(k) {
			case loop.Forward(mu):
				links = append(links, at)
			case -loop.Forward(mu):
				links = append(links, next)
			}
			at = next
		}
		for i, link := range links {
			for _, offset := range links[:i] {
				for nu := range offset {
					offset[nu] -= link[nu]
				}
				partners = append(partners, offset)
			}
		}
	}
	return partners
}
