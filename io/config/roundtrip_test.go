package config_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"latflow/internal/fileformat"
	"latflow/internal/testkit/need"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

func drawOptions(t *rapid.T) config.Options {
	o := config.Options{
		Format:   rapid.SampledFrom(fileformat.Writable()).Draw(t, "format"),
		Compress: rapid.Bool().Draw(t, "compress"),
		Threads:  rapid.IntRange(0, 3).Draw(t, "threads"),
		Label:    rapid.String().Draw(t, "label"),
		Sequence: rapid.Int64Min(0).Draw(t, "sequence"),
		Shape:    su(3, 0, 0, 0, 0),
	}
	extents := []int{2, 3, 4, 5}
	switch o.Format {
	case fileformat.OpenQCD:
		extents = []int{2, 4, 6}
	case fileformat.NERSC:
		o.Shape.N = rapid.IntRange(2, 5).Draw(t, "N")
		o.AllRows = rapid.Bool().Draw(t, "all rows")
	case fileformat.NPY:
		o.Shape.N = rapid.IntRange(0, 4).Draw(t, "N")
		o.Shape.Special = o.Shape.N > 1 && rapid.Bool().Draw(t, "special")
		o.Shape.Size = make([]int, rapid.IntRange(max(1-o.Shape.N, 0), 4).Draw(t, "dimension"))
	}
	for i := range o.Shape.Size {
		o.Shape.Size[i] = rapid.SampledFrom(extents).Draw(t, "extent")
	}
	other := o
	if other.Precision = rapid.SampledFrom([]int{32, 64}).Draw(t, "precision"); other.Check() == nil {
		o = other
	}
	other = o
	if other.ByteOrder = rapid.SampledFrom([]config.ByteOrder{config.BigEndian, config.LittleEndian}).Draw(t, "order"); other.Check() == nil {
		o = other
	}
	return o
}

func drawGrid(t *rapid.T, size []int) (grid []int) {
	for _, l := range size {
		grid = append(grid, rapid.IntRange(1, min(l, 3)).Draw(t, "ranks"))
	}
	return grid
}

func TestRoundTripOnAnyGrid(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c")
	rapid.Check(t, func(t *rapid.T) {
		o := drawOptions(t)
		f := randomField(o.Shape, 1)
		o.Plaquette, o.LinkTrace = measured(f)
		o.Overwrite = true

		serial := o
		serial.Compress, serial.Threads = false, 1
		must(t, save(t, path, f, nil, serial))
		want := contents(t, path)
		if size, _ := o.FileSize(); size != int64(len(want)) {
			t.Fatalf("FileSize is %d, but the file has %d bytes", size, len(want))
		}

		must(t, save(t, path, f, drawGrid(t, f.Size), o))
		got := contents(t, path)
		if o.Compress {
			got = unpack(t, got)
		}
		if !bytes.Equal(got, want) {
			t.Fatal("the bytes depend on the ranks")
		}
		if rapid.IntRange(0, 3).Draw(t, "stream") == 0 {
			o.Compress = true
			must(t, os.WriteFile(path, pack(t, want), 0o600))
		}

		l, err := load(t, path, drawGrid(t, f.Size))
		must(t, err)
		must(t, l.header.Match(f.Shape))
		tolerance := map[int]float64{32: 1e-6, 64: 1e-14}[l.header.Precision]
		if h := l.header; h.Format != o.Format || h.Compressed != o.Compress || h.Shape.Special != f.Special {
			t.Fatalf("wrong header %+v", h)
		}
		if d := l.Distance(f); !(max(d, l.Unitarity, l.Determinant) <= tolerance) {
			t.Fatalf("off by %g, with deviations %v", d, l.Deviations)
		}
	})
}

// The reference is the format's definition, written out site by site. The
// lattice is large enough for several slabs and workers.
func TestOpenQCDOrder(t *testing.T) {
	f := randomField(su(3, 18, 2, 4, 20), 2)
	plaquette, _ := measured(f)
	want, _ := binary.Append(nil, binary.LittleEndian, []int32{20, 18, 2, 4})
	want, _ = binary.Append(want, binary.LittleEndian, 3*plaquette)
	for i := range int(f.Volume()) {
		x, y, z, time := i/8%18, i/4%2, i%4, i/(8*18)
		if at := []int{x, y, z, time}; (x+y+z+time)%2 == 1 {
			for _, mu := range []int{3, 0, 1, 2} {
				want, _ = binary.Append(want, binary.LittleEndian, slices.Concat(linkAt(f, at, mu), linkAt(f, at, mu, -1-mu)))
			}
		}
	}
	for _, grid := range [][]int{nil, {2}, {1, 1, 1, 2}, {2, 2, 4, 2}} {
		path := filepath.Join(t.TempDir(), "c")
		must(t, save(t, path, f, grid, config.Options{Format: fileformat.OpenQCD, Plaquette: plaquette, Threads: 2}))
		if !bytes.Equal(contents(t, path), want) {
			t.Errorf("grid %v: wrong bytes", grid)
		}
	}
	accepted(t, want, f, 0)
}

// Rows of one site make enough frames for several pages and rounds.
func TestManyFrames(t *testing.T) {
	f := randomField(config.Shape{Size: []int{2, 20000}}, 3)
	path := filepath.Join(t.TempDir(), "c")
	must(t, save(t, path, f, []int{2}, config.Options{Format: fileformat.NPY, Compress: true}))
	b := contents(t, path)
	if frames := binary.LittleEndian.Uint32(b[len(b)-9:]); frames != 40001 {
		t.Errorf("%d frames", frames)
	}
	l, err := load(t, path, []int{1, 3})
	must(t, err)
	if l.Distance(f) != 0 {
		t.Error("wrong field")
	}
}

func TestCompressionGains(t *testing.T) {
	random, cold := randomField(su(3, 8, 4, 4, 8), 4), plainfield.New(su(3, 8, 4, 4, 8))
	for i := range cold.Reals {
		if i%18%8 == 0 {
			cold.Reals[i] = 1
		}
	}
	// Without repeats, a Huffman code could not go below 1/8.
	for f, most := range map[*plainfield.Field]float64{random: 0.96, cold: 0.05} {
		plain, packed := encoded(t, f, config.Options{Format: fileformat.NERSC}), encoded(t, f, config.Options{Format: fileformat.NERSC, Compress: true})
		if ratio := float64(len(packed)) / float64(len(plain)); ratio > most {
			t.Errorf("compressed to %g of the size, want at most %g", ratio, most)
		}
		accepted(t, unpack(t, packed), f, 1e-14)
	}
}

func TestZstdProgram(t *testing.T) {
	need.Program(t, "zstd")
	f := randomField(su(3, 4, 4, 4, 4), 4)
	for _, format := range fileformat.Writable() {
		plain, path := encoded(t, f, config.Options{Format: format}), filepath.Join(t.TempDir(), "c.zst")
		must(t, save(t, path, f, []int{2, 1, 1, 2}, config.Options{Format: format, Compress: true}))
		got, err := exec.Command("zstd", "-dc", path).Output()
		must(t, err)
		if !bytes.Equal(got, plain) {
			t.Errorf("%s: zstd -d does not give the plain file", format)
		}
		packed, err := exec.Command("zstd", "-c", fileOf(t, plain)).Output()
		must(t, err)
		l, err := load(t, fileOf(t, packed), []int{1, 2})
		must(t, err)
		if l.Distance(f) > 1e-7 {
			t.Errorf("%s: wrong field from zstd's file", format)
		}
	}
}
