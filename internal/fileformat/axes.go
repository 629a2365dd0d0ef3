package fileformat

import (
	"fmt"
	"slices"
	"strings"
)

// Axes is the order of an array that holds a field. The zero value is the common order:
// t, z, y, x, direction, row, column.
type Axes struct {
	// Order lists the axes, slowest first. Those of a lattice of D dimensions are 0 for x to D-1 for
	// time, and D is the direction of a link. The directions count from x, whatever the order.
	Order      []int
	Transposed bool // a matrix is stored by columns
	Scalar     bool // there are no links, and the direction has the length 1
}

// CommonAxes spells out the common order.
func CommonAxes(dims int) Axes {
	var a Axes
	for axis := range dims {
		a.Order = append(a.Order, dims-1-axis)
	}
	a.Order = append(a.Order, dims)
	return a
}

// Dims is the dimension of the lattice.
func (a Axes) Dims() int { return len(a.Order) - 1 }

// ParseAxes reads a list such as "mu,t,z,y,x", which may end in "row,col" or "col,row".
// Of the letters given, the last in the order x, y, z, t is time.
func ParseAxes(text string) (a Axes, err error) {
	list := strings.ToLower(strings.Join(strings.Fields(text), ""))
	list, a.Transposed = strings.CutSuffix(strings.TrimSuffix(list, ",row,col"), ",col,row")
	names := strings.Split(list, ",")
	if a.Scalar = !slices.Contains(names, "mu"); a.Scalar {
		names = append(names, "mu")
	}
	sorted := slices.DeleteFunc([]string{"x", "y", "z", "t", "mu"}, func(name string) bool { return !slices.Contains(names, name) })
	if len(sorted) != len(names) || len(names) < 3 {
		return Axes{}, fmt.Errorf("%.60q does not name two to four of x, y, z and t, and mu for the direction, each once, as mu,t,z,y,x does", text)
	}
	for _, name := range names {
		a.Order = append(a.Order, slices.Index(sorted, name))
	}
	return a, nil
}

// String is the inverse of ParseAxes.
func (a Axes) String() string {
	names := slices.Concat([]string{"x", "y", "z"}[:a.Dims()-1], []string{"t", "mu"})
	var list []string
	for _, axis := range a.Order {
		if axis < a.Dims() || !a.Scalar {
			list = append(list, names[axis])
		}
	}
	if a.Transposed {
		list = append(list, "col", "row")
	}
	return strings.Join(list, ",")
}
