package npy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"latflow/internal/fileformat"
	"latflow/internal/lie"
	"latflow/io/internal/payload"
)

const (
	// cornerEntries bounds the entries of the matrices that judge an order: 5⁴ sites of SU(3), and 128² of U(1).
	cornerEntries = 1 << 15
	// Four dimensions have up to 240 orders. Those that look best on a few sites are tried on the whole corner.
	glanceSites, finalists = 32, 6
	// A classical field has no scatter, so there is a least difference between the plaquettes of two orders.
	leastDifference = 0.01
)

// A corner is the first links of an array, once it is known which of its axes is the direction.
// Its own axes are numbered as those of the lattice would be in the common order.
type corner struct {
	files   []payload.Links // the array's, and those of its ensemble
	layout  payload.Layout
	stored  []byte
	size    []int
	strides []int // between links, along each axis and the direction
	sites   [][]int
}

// readCorner takes the axis at the given place in the array's shape for the direction.
func readCorner(r array, l payload.Layout, shape []int, place int) (*corner, error) {
	dims := len(shape) - 1
	axes := directionAt(place, dims)
	setAxes(&l, shape, axes)
	side := max(int(math.Pow(cornerEntries/float64(dims*l.N*l.N), 1/float64(dims))), 2)
	box := payload.Box{Origin: make([]int, dims+1)}
	for _, extent := range l.Size {
		box.Size = append(box.Size, min(extent, side))
	}
	box.Size = append(box.Size, dims)
	if err := l.Gather(r, &box); err != nil {
		return nil, err
	}
	c := &corner{[]payload.Links{l.DecodeLinks(box.Stored)}, l, slices.Clone(box.Stored), box.Size[:dims], make([]int, dims+1), nil}
	for other := range r.others(payload.Shape{N: l.N, Size: box.Size}) {
		if l.Gather(other, &box) == nil { // whoever reads a file reports its faults
			c.files, c.stored = append(c.files, l.DecodeLinks(box.Stored)), append(c.stored, box.Stored...)
		}
	}
	for site := range (payload.Shape{Size: c.size}).Volume() {
		c.sites = append(c.sites, payload.Coordinates(site, c.size))
	}
	stride := 1
	for _, axis := range slices.Backward(axes.Order) {
		c.strides[axis], stride = stride, stride*box.Size[axis]
	}
	return c, nil
}

// loop is the mean over the files of one loop.
func (c *corner) loop(u1, u2, u3, u4 int, transposed bool) (sum float64) {
	for _, links := range c.files {
		sum += links.Loop(u1, u2, u3, u4, transposed)
	}
	return sum / float64(len(c.files))
}

// outdoes reports whether the loops of the best of several guesses show that others do not close.
func (c *corner) outdoes(a, b payload.Average, guesses int) bool {
	return a.Outdoes(b, c.layout.N, guesses) || len(c.files) > 1 && a.Size() > 2*b.Size() && a.Surpasses(b, guesses)
}

// exceeds reports whether loops are larger than others by their own scatter. That also tells orders apart in a fixed gauge,
// where a wrong one only lowers the plaquette.
func (c *corner) exceeds(a, b payload.Average, guesses int) bool {
	const errors = 7
	excess := a.Size() - b.Size() - leastDifference
	return excess > errors*math.Hypot(a.Error(), b.Error()) || len(c.files) > 1 && excess > 0 && a.Surpasses(b, guesses)
}

// A guess is an order of the axes, with the plaquettes that it gives.
type guess struct {
	axes       fileformat.Axes
	corner     *corner
	plaquettes payload.Average
	// mirrored are the same loops with the links along μ taken a step further on. They are not gauge invariant.
	// If the numbers are a scalar field, they have the plaquettes' distribution, by its symmetry under reflection.
	mirrored payload.Average
	// closes says that every plane's plaquettes outdo their mirror images, so that no other order can fit.
	closes bool
}

// try measures the corner with an order that has the direction in the corner's place.
// A glance takes a few sites, and no mirror images.
func (c *corner) try(axes fileformat.Axes, glance bool) guess {
	g, dims, sites := guess{axes: axes, corner: c, closes: true}, len(c.size), c.sites
	if glance {
		sites = sites[:min(len(sites), glanceSites)]
	}
	along := func(mu int) int { return c.layout.Axes.Order[slices.Index(axes.Order, mu)] }
	for mu := range dims {
		for nu := range mu {
			var plane, mirrored payload.Average
			a, b := along(mu), along(nu)
			for _, at := range sites {
				n := 0
				for axis, x := range at {
					n += x * c.strides[axis]
				}
				up, inside := c.step(at, a)
				right, alsoInside := c.step(at, b)
				if !inside || !alsoInside {
					continue
				}
				uMu, uNu := n+mu*c.strides[dims], n+nu*c.strides[dims]
				loop := c.loop(uMu, uNu+up, uMu+right, uNu, axes.Transposed)
				plane.Add(loop)
				if g.plaquettes.Add(loop); !glance {
					image := c.loop(uMu+up, uNu, uMu+up+right, uNu+up, axes.Transposed)
					mirrored.Add(image)
					g.mirrored.Add(image)
				}
			}
			g.closes = g.closes && c.outdoes(plane, mirrored, 1)
		}
	}
	return g
}

// step is the way to the next site along an axis, if that lies in the corner.
func (c *corner) step(at []int, axis int) (links int, inside bool) {
	if at[axis]+1 < c.size[axis] {
		return c.strides[axis], true
	}
	return -at[axis] * c.strides[axis], c.size[axis] == c.layout.Size[axis]
}

// A fit is what the links say of the order of an array.
type fit struct {
	expected *guess // nil if the shape does not allow that order
	best     guess
	guesses  int
}

// fitOrders tries the expected order, and unless that is plainly right, all others that the shape allows. There must be one.
func fitOrders(r array, l payload.Layout, shape []int, expected fileformat.Axes) (f fit, err error) {
	if r.rest != nil { // one file may settle it
		if alone, err := fitOrders(array{ReaderAt: r.ReaderAt}, l, shape, expected); err != nil || alone.expected != nil && alone.expected.closes {
			return alone, err
		}
	}
	dims := len(shape) - 1
	var corners []*corner
	for place, length := range shape {
		if length != dims {
			continue
		}
		c, err := readCorner(r, l, shape, place)
		if err != nil {
			return f, err
		}
		if corners = append(corners, c); expected.Order[place] == dims {
			f.expected = new(c.try(expected, false))
			if f.best, f.guesses = *f.expected, 1; f.expected.closes {
				return f, nil
			}
		}
	}
	var glances []guess
	for _, c := range corners {
		for _, permutation := range combin.Permutations(dims, dims) {
			order := slices.Clone(c.layout.Axes.Order)
			for i, axis := range order {
				if axis < dims {
					order[i] = permutation[axis]
				}
			}
			glances = append(glances, c.try(fileformat.Axes{Order: order}, true))
			if l.N > 1 {
				glances = append(glances, c.try(fileformat.Axes{Order: order, Transposed: true}, true))
			}
		}
	}
	slices.SortStableFunc(glances, func(a, b guess) int { return cmp.Compare(b.plaquettes.Size(), a.plaquettes.Size()) })
	f.guesses = len(glances)
	for _, g := range glances[:min(len(glances), finalists)] {
		if g = g.corner.try(g.axes, false); f.best.corner == nil || g.plaquettes.Size() > f.best.plaquettes.Size() {
			f.best = g
		}
	}
	return f, nil
}

// invariant reports whether the best plaquettes differ from their mirror images, as only those of links do.
func (f fit) invariant() bool {
	g := f.best
	return g.corner.outdoes(g.plaquettes, g.mirrored, f.guesses) || g.corner.exceeds(g.plaquettes, g.mirrored, f.guesses)
}

// An orderError says which axes to give, on the evidence of some files.
type orderError struct {
	error
	files int
}

// check refuses an order that the links contradict. One that the user has stated yields only to plaquettes that do not close.
func (f fit) check(expected fileformat.Axes, stated bool) error {
	best, c := f.best.plaquettes, f.best.corner
	switch {
	case f.expected == nil && !f.invariant():
		return orderError{fmt.Errorf("the axes are not %v, and the links do not show their order: name it with --axes, such as --axes %v", expected, f.best.axes), len(c.files)}
	case f.expected == nil, c.outdoes(best, f.expected.plaquettes, f.guesses), !stated && c.exceeds(best, f.expected.plaquettes, f.guesses):
		return orderError{fmt.Errorf("the axes are not %v: the links fit another order, so measure, verify or convert the file with --axes %v", expected, f.best.axes), len(c.files)}
	}
	return nil
}

// holdsAngles reports whether reals are U(1) angles rather than a scalar field: their plaquettes
// are gauge invariant, or they fill one turn at random.
func (f fit) holdsAngles() bool {
	if f.invariant() {
		return true
	}
	c := f.best.corner
	x := make([]float64, len(c.stored)*8/c.layout.Precision)
	c.layout.Get(x, c.stored)
	return fillsTurn(x)
}

// fillsTurn reports whether numbers look uniform and independent within one turn.
func fillsTurn(x []float64) bool {
	const (
		enough = 32 // for the harmonics to tell
		// The mean square step of uniform angles is 2π²/3 = 6.6. The kinetic term keeps that of φ⁴ below 1, but for domains in a deep double well.
		rough = 4
		// The two values of those show in one of the first harmonics. For n angles, |Σ exp(ikθ)|² exceeds c·n with the chance exp(-c).
		harmonics, c = 4, 12
		rounding     = 1e-6
	)
	n := float64(len(x))
	if n < enough || slices.Max(x)-slices.Min(x) > 2*math.Pi+rounding || !(floats.Distance(x[1:], x[:len(x)-1], 2) > math.Sqrt(rough*n)) {
		return false
	}
	for k := range harmonics {
		var sum complex128
		for _, theta := range x {
			sum += cmplx.Rect(1, float64(k+1)*theta)
		}
		if lie.Abs2(sum) > c*n {
			return false
		}
	}
	return true
}

// An array is a file, and perhaps the rest of its ensemble.
type array struct {
	io.ReaderAt
	rest iter.Seq[io.ReaderAt]
}

// others yields the first files of the rest with the same header, as many as the bounds allow for these links of each.
func (a array) others(links payload.Shape) iter.Seq[io.ReaderAt] {
	return func(yield func(io.ReaderAt) bool) {
		if a.rest == nil {
			return
		}
		left := min(pooledFiles, pooledWork/links.Volume()/int64(links.N*links.N*links.N))
		dict, end, _ := readDict(a) // which has been parsed
		for r := range a.rest {
			otherDict, otherEnd, err := readDict(r)
			if left--; left <= 0 || err == nil && otherDict == dict && otherEnd == end && !yield(r) {
				return
			}
		}
	}
}

// CheckEnsemble refuses files if together they show another order of axes than each is read in, or angles where
// one is read as a scalar field. It leaves all other faults to Parse.
func CheckEnsemble(first io.ReaderAt, rest iter.Seq[io.ReaderAt], hints payload.Hints) error {
	pool := array{first, rest}
	l, err := parse(pool, hints)
	if order, ok := errors.AsType[orderError](err); ok && order.files > 1 {
		return err
	}
	if err != nil || l.Storage != payload.Angle || len(l.Size) == fileformat.MaxDim || hints.Axes.Order != nil || hints.Size != nil {
		return nil //nolint:nilerr // no file is in doubt, or Parse will report it
	}
	scalar := func(r io.ReaderAt) bool {
		alone, err := Parse(r, hints)
		return err == nil && alone.N == 0
	}
	mistaken := scalar(first)
	for r := range pool.others(l.Shape) {
		if mistaken = mistaken || scalar(r); mistaken {
			break
		}
	}
	if mistaken {
		return fmt.Errorf("the arrays hold U(1) angles, but one alone can pass for a scalar field: measure, verify or convert them with --axes %v", fileformat.CommonAxes(len(l.Size)))
	}
	return nil
}
