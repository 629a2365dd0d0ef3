package config_test

import (
	"bytes"
	"math"
	"path/filepath"
	"testing"

	"latflow/internal/fileformat"
	"latflow/internal/testkit/need"
	"latflow/io/config"
)

// TestForeignFiles reads files that other programs wrote, from the folder that
// LATFLOW_TEST_CONFIGS names, and converts each to every format.
func TestForeignFiles(t *testing.T) {
	dir := need.Configs(t)
	for _, c := range []struct {
		name                 string
		format               fileformat.Format
		shape                config.Shape
		plaquette, linkTrace float64
	}{
		{"nersc_2row_f32be_szin", fileformat.NERSC, su(3, 4, 4, 4, 4), 0.038242289324032, 0.463032209838086},
		{"nersc_2row_f64be_qlua", fileformat.NERSC, su(3, 4, 4, 4, 8), 0.000452235360073, -0.007316052971895},
		{"nersc_3x3_f64be_toolbox", fileformat.NERSC, su(3, 8, 8, 8, 4), 0.503866446949594, 0.005406083857887},
		{"milc_f32le_l4444", fileformat.MILC, su(3, 4, 4, 4, 4), 0.594850158947151, 0.646758737418963},
		{"milc_f32be_l4448", fileformat.MILC, su(3, 4, 4, 4, 8), 0.569055724369010, 0.069216590060586},
		{"ildg_f32_milc_l4444", fileformat.ILDG, su(3, 4, 4, 4, 4), 0.594850158947151, 0.646758737418963},
		{"ildg_f64_chroma_weak", fileformat.ILDG, su(3, 4, 4, 4, 8), 0.994804132266700, 0.379449348715193},
		{"openqcd_8x4x4x4.cnfg", fileformat.OpenQCD, su(3, 4, 4, 4, 8), 0.591873299959523, -0.003733724565055},
		{"glu_4x6x6x8_2row.nersc", fileformat.NERSC, su(3, 4, 6, 6, 8), 0.555356537027048, 0.001066581309372},
		{"grid_4x4x4x8.ildg", fileformat.ILDG, su(3, 4, 4, 4, 8), 0.592805973627920, 0.003541066902377},
	} {
		t.Run(c.name, func(t *testing.T) {
			tolerance := func(precision int) float64 { return map[int]float64{32: 1e-6, 64: 1e-12}[precision] }
			check := func(path string, grid []int, least float64) loaded {
				t.Helper()
				l, err := load(t, path, grid)
				must(t, err)
				must(t, l.header.Match(c.shape))
				plaquette, linkTrace := measured(l.Field)
				if d := max(math.Abs(plaquette-c.plaquette), math.Abs(linkTrace-c.linkTrace)); !(d <= max(least, tolerance(l.header.Precision))) {
					t.Errorf("%+v on %v: plaquette or link trace off by %g", l.header, grid, d)
				}
				return l
			}
			var original loaded
			for _, grid := range [][]int{nil, {2, 1, 1, 2}, {1, 2, 2, 1}} {
				original = check(filepath.Join(dir, c.name), grid, 0)
			}
			t.Logf("%+v", original.Deviations)
			if h := original.header; h.Format != c.format || h.HasChecksum != (c.format != fileformat.OpenQCD) {
				t.Errorf("wrong header %+v", h)
			}
			for _, format := range fileformat.Writable() {
				for i := range 4 {
					o := config.Options{Shape: c.shape, Format: format, Precision: 32 << (i % 2), Compress: i >= 2}
					if o.Check() == nil {
						path := filepath.Join(t.TempDir(), "c")
						must(t, save(t, path, original.Field, []int{2, 1, 2, 1}, o))
						check(path, []int{1, 1 + i%2, 1, 1 + i%2}, tolerance(original.header.Precision))
					}
				}
			}
			if c.name == "milc_f32be_l4448" && // as MILC prints it
				!bytes.Contains(encoded(t, original.Field, config.Options{Format: fileformat.NERSC, Precision: 32}), []byte("CHECKSUM = b3be9b3b\n")) {
				t.Error("wrong NERSC checksum")
			}
		})
	}
}
