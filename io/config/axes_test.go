package config_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

// arrayFile stores a field with the named axes. U(1) may be stored as "angles" or "phases".
func arrayFile(t *testing.T, f *plainfield.Field, names, kind string) (file []byte, hints config.Hints) {
	axes, err := fileformat.ParseAxes(names)
	must(t, err)
	dims, n := len(f.Size), f.N
	lengths := append(slices.Clone(f.Size), dims)
	var reals []float64
	eachSite(lengths, axes.Order, func(at []int) {
		u := linkAt(f, at[:dims], at[dims])
		for ij := range n * n {
			if axes.Transposed {
				ij = ij%n*n + ij/n
			}
			if kind == "angles" {
				reals = append(reals, math.Atan2(u[1], u[0]))
			} else {
				reals = append(reals, u[2*ij], u[2*ij+1])
			}
		}
	})
	var shape []int
	for _, axis := range axes.Order {
		shape = append(shape, lengths[axis])
	}
	switch kind {
	case "angles":
		return array("f8", shape, reals), config.Hints{Axes: axes}
	case "":
		shape = append(shape, n, n)
	}
	return array("c16", shape, reals), config.Hints{Axes: axes}
}

func array(dtype string, shape []int, reals []float64) []byte {
	return npyFile(fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s)}", dtype, strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")), reals)
}

func u1(size ...int) config.Shape { return config.Shape{N: 1, Size: size} }

func TestLinksShowTheirAxes(t *testing.T) {
	for _, c := range []struct {
		shape       config.Shape
		names, kind string
	}{
		{su(3, 4, 4, 4, 8), "mu,t,z,y,x", ""},
		{su(2, 4, 4, 4, 4), "mu,x,y,z,t", ""},
		{su(2, 3, 3, 3, 3), "t,x,y,z,mu", ""},
		{su(3, 2, 3, 5, 2), "t,z,y,x,mu,col,row", ""},
		{su(4, 3, 4, 5), "y,mu,x,t", ""},
		{su(3, 8, 8), "x,t,mu", ""},
		{config.Shape{N: 2, Size: []int{6, 10}}, "mu,x,t", ""},
		{u1(12, 12), "x,t,mu", ""},
		{u1(12, 12), "mu,x,t", "phases"},
		{u1(12, 12), "mu,x,t", "angles"},
		{u1(12, 10), "mu,t,x", "angles"},
		{u1(6, 6, 6), "x,y,t,mu", "angles"},
		{u1(4, 4, 4, 4), "mu,x,y,z,t", "angles"},
	} {
		t.Run(fmt.Sprint(c.shape, c.names, c.kind), func(t *testing.T) {
			f := rough(c.shape, 2)
			b, hints := arrayFile(t, f, c.names, c.kind)
			_, err := config.Open(comm.Self(), fileOf(t, b), config.Hints{})
			if err == nil || !strings.HasSuffix(err.Error(), "file with --axes "+c.names) {
				t.Errorf("without the axes: %v", err)
			}
			holds(t, b, hints, f, 1e-15)

			ours, _ := arrayFile(t, f, fileformat.CommonAxes(len(f.Size)).String(), c.kind)
			holds(t, ours, config.Hints{}, f, 1e-15)
			_, err = config.Open(comm.Self(), fileOf(t, ours), hints)
			wantError(t, err, "with --axes "+fileformat.CommonAxes(len(f.Size)).String())
		})
	}
}

// In a fixed gauge the links are near 1, and a wrong order only lowers the plaquette.
func TestLinksInASmoothGaugeShowTheirAxes(t *testing.T) {
	const side = 48
	f, g := nearUnit(u1(side, side), 0.1, 1), nearUnit(u1(side, side), 0.3, 2)
	angle := func(u []float64) float64 { return math.Atan2(u[1], u[0]) }
	eachSite([]int{side, side, 2}, []int{0, 1, 2}, func(at []int) {
		u := linkAt(f, at[:2], at[2])
		u[1], u[0] = math.Sincos(angle(u) + angle(linkAt(g, at[:2], 0)) - angle(linkAt(g, at[:2], 0, at[2])))
	})
	for _, kind := range []string{"", "angles"} {
		b, _ := arrayFile(t, f, "x,t,mu", kind)
		refused(t, b, "with --axes x,t,mu")
	}
}

func TestSoundArraysAreNotRefused(t *testing.T) {
	for _, shape := range []config.Shape{u1(2, 2), u1(4, 4), u1(16, 16), su(2, 2, 8), su(3, 4, 4), su(2, 3, 3, 3), u1(4, 4, 4, 4)} {
		for seed := range uint64(max(1024/shape.Volume()/4, 1)) {
			hot, cold := randomField(shape, seed), nearUnit(shape, 0, seed)
			for _, f := range []*plainfield.Field{hot, cold, nearUnit(shape, 0.2, seed), rough(shape, seed)} {
				b, _ := arrayFile(t, f, fileformat.CommonAxes(len(shape.Size)).String(), "")
				file, err := config.Open(comm.Self(), fileOf(t, b), config.Hints{})
				must(t, err)
				must(t, file.Close())
			}
		}
	}
}

func TestAnglesAreToldFromScalars(t *testing.T) {
	hot := randomField(u1(8, 8), 1)
	b, _ := arrayFile(t, hot, "t,x,mu", "angles")
	holds(t, b, config.Hints{}, hot, 1e-15)
	b, hints := arrayFile(t, hot, "mu,x,t", "angles")
	refused(t, b, "holds U(1) angles")
	holds(t, b, hints, hot, 1e-15)

	// Only the user can tell cold angles from a scalar field.
	cold := nearUnit(u1(4, 6), 0, 1)
	b, hints = arrayFile(t, cold, "t,x,mu", "angles")
	holds(t, b, hints, cold, 0)
	holds(t, b, config.Hints{Size: cold.Size}, cold, 0)

	// Noise, summed over neighbours ever more often, stands for φ⁴ from the heavy to the critical.
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range [][]int{{2, 32, 32}, {8, 8, 2}, {3, 6, 6, 6}, {3, 3, 3, 3}} {
		f := randomField(config.Shape{Size: size}, rng.Uint64())
		for range 4 {
			holds(t, encoded(t, f, config.Options{Format: fileformat.NPY}), config.Hints{}, f, 0)
			old, stride := slices.Clone(f.Reals), 1
			for _, extent := range size {
				for i := range old {
					next := i + ((i/stride+1)%extent-i/stride%extent)*stride
					f.Reals[i], f.Reals[next] = f.Reals[i]+old[next]/8, f.Reals[next]+old[i]/8
				}
				stride *= extent
			}
		}
	}

	domains := randomField(config.Shape{Size: []int{2, 8, 8}}, 1)
	for i, x := range domains.Reals {
		domains.Reals[i] = math.Copysign(2.7, x) + x/10
	}
	holds(t, encoded(t, domains, config.Options{Format: fileformat.NPY}), config.Hints{}, domains, 0)

	axes, err := fileformat.ParseAxes("x, y")
	must(t, err)
	holds(t, array("f8", []int{3, 2}, []float64{1, 4, 2, 5, 3, 6}), config.Hints{Axes: axes},
		&plainfield.Field{Shape: config.Shape{Size: []int{3, 2}}, Reals: []float64{1, 2, 3, 4, 5, 6}}, 0)
}

func TestAnyArrayIsReadOrRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c")
	rapid.Check(t, func(t *rapid.T) {
		shape, width := rapid.SliceOfN(rapid.IntRange(0, 4), 0, 7).Draw(t, "shape"), rapid.IntRange(1, 2).Draw(t, "reals of an entry")
		reals := slices.Repeat([]float64{1, 0}[:width], int(config.Shape{Size: shape}.Volume()))
		must(t, os.WriteFile(path, array([]string{"f8", "c16"}[width-1], shape, reals), 0o600))
		names := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"x", "y", "z", "t", "mu"}), rapid.ID).Draw(t, "axes")
		axes, _ := fileformat.ParseAxes(strings.Join(names, ",")) // none, if they are no order
		if l, err := loadWith(t, path, nil, config.Hints{Axes: axes}); err == nil && len(l.Reals) != len(reals) && len(l.Reals) != 2*len(reals) {
			t.Fatalf("%d reals pass for %v", len(reals), l.Shape)
		}
	})
}
