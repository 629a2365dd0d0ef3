//go:build validate

package config_test

import (
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
	"latflow/io/internal/payload"
)

// generated stores no field: site i has the links of site i mod a prime of a
// small one. It compares what it is given with those.
type generated struct {
	plainfield.Block // for its box
	shape            config.Shape
	pool             *plainfield.Field
	right            *atomic.Int64 // reals
}

func (g generated) site(at []int, i int) []float64 {
	return g.pool.Reals[(payload.Index(at, g.shape.Size)+int64(i))%g.pool.Volume()*72:][:72]
}

func (g generated) ReadRow(at []int, dst []float64) {
	for i := range len(dst) / 72 {
		copy(dst[72*i:], g.site(at, i))
	}
}

func (g generated) WriteRow(at []int, src []float64) {
	var right int64
	for i := range len(src) / 72 {
		for j, x := range g.site(at, i) {
			if math.Abs(x-src[72*i+j]) < 1e-7 {
				right++
			}
		}
	}
	g.right.Add(right)
}

// The files pass 4 GiB (2 GiB for MILC), where 32-bit offsets fail.
func TestValidateLargeFiles(t *testing.T) {
	shape, pool := su(3, 48, 48, 48, 68), randomField(su(3, 10007, 1, 1, 1), 9)
	for _, o := range []config.Options{
		{Format: fileformat.NERSC, AllRows: true}, {Format: fileformat.ILDG, Compress: true}, {Format: fileformat.OpenQCD}, {Format: fileformat.MILC},
	} {
		t.Run(string(o.Format), func(t *testing.T) {
			path, right := filepath.Join(t.TempDir(), "c"), new(atomic.Int64)
			o.Shape = shape
			block := func(c comm.Comm, grid ...int) fields.Block {
				return generated{(&plainfield.Field{Shape: shape}).Block(grid, c.Rank()), shape, pool, right}
			}
			n := allocated(func() {
				must(t, commtest.Local(2, func(c comm.Comm) error {
					if err := config.Write(c, path, block(c, 1, 1, 1, 2), o); err != nil {
						return err
					}
					f, err := config.Open(c, path, config.Hints{})
					if err != nil {
						return err
					}
					defer f.Close()
					_, err = f.Read(block(c, 1, 1, 2, 1), 1)
					return err
				}))
			})
			info, err := os.Stat(path)
			must(t, err)
			t.Logf("%d bytes on disk, %d allocated", info.Size(), n)
			if reals := 72 * shape.Volume(); info.Size() <= 2<<30 || right.Load() != reals || int64(n) > 8*reals/4 {
				t.Errorf("%d of %d reals are right", right.Load(), reals)
			}
		})
	}
}
