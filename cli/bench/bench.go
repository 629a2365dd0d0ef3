// Package bench times the engine in plain products: 3×3 complex128 matrix
// products in ordinary Go, from cache. Each line of a table is the best of
// several repeats, which alternate with those of the other lines and of the unit.
package bench

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"latflow/decomp/comm"
	"latflow/internal/kernel"
)

// Setup is what a benchmark may use.
type Setup struct {
	World   comm.Comm
	Kernels *kernel.Set
	Threads int
	PerLine time.Duration

	cleanups []func()
}

// A Table holds the times of some cases.
type Table struct {
	Title string `json:"title"`
	// Unit is the plain product, in nanoseconds.
	Unit  float64 `json:"plain_product_ns"`
	Lines []*Line `json:"lines"`
}

// A Line is the time of one case.
type Line struct {
	Name          string  `json:"name"`
	Kernels       string  `json:"kernels"`
	Nanoseconds   float64 `json:"ns"`
	PlainProducts float64 `json:"plain_products"`
	Remark        string  `json:"remark,omitempty"`

	// work handles that many items. If together is set all ranks call it, and else only rank 0.
	work     func()
	items    int
	together bool
}

type matrix [3][3]complex128

//go:noinline
func plainProduct(c, a, b *matrix) {
	for i := range 3 {
		for j := range 3 {
			c[i][j] = a[i][0]*b[0][j] + a[i][1]*b[1][j] + a[i][2]*b[2][j]
		}
	}
}

// table times the lines, and then frees what they used.
func (s *Setup) table(title string, lines ...*Line) *Table {
	const rounds, products = 5, 20_000
	unit := &Line{items: products, work: func() {
		a, c := matrix{{1, 2i, 3}, {4i, 5, 6i}, {7, 8i, 9}}, matrix{}
		for range products {
			plainProduct(&c, &a, &a)
		}
	}}
	all := append([]*Line{unit}, lines...)
	for _, l := range all {
		l.Nanoseconds = math.MaxFloat64
	}
	for range rounds {
		for _, l := range all {
			s.repeat(l, s.PerLine/rounds)
		}
	}
	for _, l := range lines {
		l.PlainProducts = l.Nanoseconds / unit.Nanoseconds
	}
	for _, cleanup := range s.cleanups {
		cleanup()
	}
	s.cleanups = nil
	return &Table{title, unit.Nanoseconds, lines}
}

func (s *Setup) repeat(l *Line, budget time.Duration) {
	c := s.World
	if !l.together {
		defer c.Barrier()
		if c = comm.Self(); s.World.Rank() > 0 {
			return
		}
	}
	for began, more := time.Now(), true; more; more = comm.Any(c, time.Since(began) < budget) {
		start := time.Now()
		l.work()
		l.Nanoseconds = min(l.Nanoseconds, comm.Max(c, float64(time.Since(start)))/float64(l.items))
	}
}

// WriteText prints the table.
func (t *Table) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s (a plain product takes %.1f ns)\n", t.Title, t.Unit)
	fmt.Fprintln(table, "\t\tkernels\t      ns\tplain products\t")
	for _, l := range t.Lines {
		fmt.Fprintf(table, "\t%s\t%s\t%8.1f\t%8.2f\t%s\n", l.Name, l.Kernels, l.Nanoseconds, l.PlainProducts, l.Remark)
	}
	fmt.Fprintln(table)
	return table.Flush()
}
