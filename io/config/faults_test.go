package config_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/io/config"
)

func TestTruncated(t *testing.T) {
	for _, format := range fileformat.Writable() {
		plain := encoded(t, small(3), config.Options{Format: format})
		for _, b := range [][]byte{plain, pack(t, plain), encoded(t, small(3), config.Options{Format: format, Compress: true})} {
			for _, n := range []int{3, 20, 100, len(b) / 2, len(b) - 9} {
				_, err := config.Open(comm.Self(), fileOf(t, b[:n]), config.Hints{})
				wantError(t, err, "truncated")
			}
		}
		refused(t, pack(t, plain[:len(plain)/2]), "truncated")
	}
	refused(t, nil, "empty")
	refused(t, []byte("[lattice]\nsize = [16, 16]\n"), "unknown format")
	_, err := load(t, t.TempDir(), []int{2})
	wantError(t, err, "not a regular file")
	_, err = load(t, filepath.Join(t.TempDir(), "absent"), []int{2})
	wantError(t, err, "absent: no such file")
}

func TestFlippedBit(t *testing.T) {
	flip := func(b []byte, at int) []byte {
		b = slices.Clone(b)
		b[at] ^= 4
		return b
	}
	for _, format := range fileformat.Writable() {
		plain := encoded(t, small(3), config.Options{Format: format})
		switch format {
		case fileformat.OpenQCD:
			refused(t, flip(plain, 24+8*100+4), "plaquette mismatch")
		case fileformat.NPY:
			l, err := load(t, fileOf(t, flip(plain, 128+8*100+4)), []int{2, 2})
			if must(t, err); l.Unitarity < 1e-9 {
				t.Errorf("npy: unitarity is off by only %g", l.Unitarity)
			}
		default:
			refused(t, flip(plain, len(plain)/2), "checksum mismatch")
		}
		for _, b := range [][]byte{pack(t, plain), encoded(t, small(3), config.Options{Format: format, Compress: true})} {
			refused(t, flip(b, len(b)/2), "corrupt")
		}
	}
}

func TestNotFinite(t *testing.T) {
	for _, x := range []float64{math.NaN(), math.Inf(-1)} {
		f := small(3)
		linkAt(f, []int{1, 1, 0, 3}, 2)[5] = x
		const want = "NaN or infinity at site [1 1 0 3]"
		refused(t, nerscFile("4D_SU3_GAUGE_3x3", f.Reals), want)
		refused(t, milcFile(f, binary.LittleEndian, false, nil), want)
		for _, format := range fileformat.Writable() {
			dir := t.TempDir()
			wantError(t, save(t, filepath.Join(dir, "c"), f, []int{2, 2}, config.Options{Format: format, Plaquette: 0.5}), want)
			wantFiles(t, dir)
		}
	}
	b := encoded(t, small(3), config.Options{Format: fileformat.OpenQCD})
	binary.LittleEndian.PutUint64(b[24+8*77:], math.Float64bits(math.NaN()))
	refused(t, b, "NaN")
}

func TestDeviations(t *testing.T) {
	for _, n := range []int{2, 3, 4} {
		f := small(n)
		u := linkAt(f, []int{1, 1, 1, 1}, 3)
		for j := range 2 * n {
			u[2*n*(n-1)+j] *= 1.5
		}
		path := filepath.Join(t.TempDir(), "c")
		if n == 3 { // the other groups are written whole
			wantError(t, save(t, path, f, nil, config.Options{Format: fileformat.NERSC}), "last row would be lost")
		}
		must(t, save(t, path, f, nil, config.Options{Format: fileformat.NERSC, AllRows: true}))
		l, err := load(t, path, []int{2, 2})
		must(t, err)
		if math.Abs(l.Unitarity-1.25)+math.Abs(l.Determinant-0.5) > 1e-13 {
			t.Errorf("N = %d: %+v", n, l.Deviations)
		}
	}
}

func TestWrongHeader(t *testing.T) {
	b := encoded(t, small(3), config.Options{Format: fileformat.NERSC})
	for _, c := range [][3]string{
		{"PLAQUETTE.*", "PLAQUETTE = 1", "plaquette mismatch"},
		{"LINK_TRACE.*", "LINK_TRACE = 0.5", "link trace mismatch"},
		{"PLAQUETTE.*", "PLAQUETTE = nan", "PLAQUETTE"},
		{"DIMENSION_3.*\n", "", "DIMENSION_3"},
		{"DIMENSION_3.*", "DIMENSION_3 = -2", "impossible lattice"},
		{"DIMENSION_4.*", "DIMENSION_4 = 2", "checksum mismatch"},
		{"SU3", "SU2", "checksum mismatch"},
		{"SU3", "SU1", "SU(1)"},
		{"GAUGE", "GAUGE_2x2", "DATATYPE"},
		{"IEEE64BIG", "VAX", "FLOATING_POINT"},
		{"CHECKSUM.*", "CHECKSUM = xyz", "CHECKSUM"},
	} {
		refused(t, edit(t, b, c[0], c[1]), c[2])
	}
	h := config.Header{Shape: su(3, 4, 4, 4, 8)}
	wantError(t, h.Match(su(2, 4, 4, 4, 8)), "wrong group: the file holds SU(3) on 4x4x4x8, not SU(2)")
	wantError(t, h.Match(config.Shape{N: 3, Size: h.Shape.Size}), "wrong group")
	wantError(t, h.Match(su(3, 8, 4, 4, 4)), "wrong lattice size")
}

func TestHugeLattice(t *testing.T) {
	file := func(format fileformat.Format) []byte { return encoded(t, small(3), config.Options{Format: format}) }
	extents := func(b []byte, at int, order binary.ByteOrder, l int32) []byte {
		_, _ = binary.Encode(b[at:], order, []int32{l, l, l, l})
		return b
	}
	for _, c := range []struct {
		file []byte
		want string
	}{
		{edit(t, file(fileformat.NERSC), `(DIMENSION_.).*`, "$1 = 512"), "512x512x512x512"},
		{edit(t, file(fileformat.NERSC), `(DIMENSION_.).*`, "$1 = 4294967296"), "too large"},
		{extents(file(fileformat.OpenQCD), 0, binary.LittleEndian, 512), "512x512x512x512"},
		{extents(file(fileformat.OpenQCD), 0, binary.LittleEndian, 1<<16), "too large"},
		{extents(file(fileformat.MILC), 4, binary.BigEndian, 512), "512x512x512x512"},
		{extents(file(fileformat.MILC), 4, binary.BigEndian, math.MaxInt32), "too large"},
		{bytes.Replace(file(fileformat.NPY), []byte("(4, 2, 2, 2, 4, 3, 3), }        "), []byte("(512, 512, 512, 512, 4, 3, 3), }"), 1), "512x512x512x512"},
	} {
		for _, b := range [][]byte{c.file, pack(t, c.file)} {
			path := fileOf(t, b)
			var err error
			if n := allocated(func() { _, err = config.Open(comm.Self(), path, config.Hints{}) }); n > 4<<20 {
				t.Errorf("refusing took %d bytes", n)
			}
			wantError(t, err, c.want)
		}
	}
}

func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestFormatCannotHold(t *testing.T) {
	four := su(3, 4, 4, 4, 4)
	for _, c := range []struct {
		o    config.Options
		want string
	}{
		{config.Options{Format: fileformat.NERSC, Shape: config.Shape{N: 1, Size: four.Size}}, "cannot hold U(1)"},
		{config.Options{Format: fileformat.NERSC, Shape: su(3, 4, 4)}, "four dimensions"},
		{config.Options{Format: fileformat.ILDG, Shape: su(2, 4, 4, 4, 4)}, "cannot hold SU(2)"},
		{config.Options{Format: fileformat.OpenQCD, Shape: su(3, 4, 4, 4, 3)}, "even extents"},
		{config.Options{Format: fileformat.OpenQCD, Shape: four, Precision: 32}, "precision 32"},
		{config.Options{Format: fileformat.MILC, Shape: four, Precision: 64}, "precision 64"},
		{config.Options{Format: fileformat.ILDG, Shape: four, ByteOrder: config.LittleEndian}, "little-endian"},
		{config.Options{Format: fileformat.SciDAC, Shape: four}, "cannot write"},
	} {
		wantError(t, c.o.Check(), c.want)
	}
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}

// A limit on the size of files fails the writes as a full disk does: part of
// the way, and on some ranks only.
func TestNoRoom(t *testing.T) {
	// The limit binds a whole process, go test's own logs included.
	if os.Getenv("LATFLOW_TEST_NO_ROOM") == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestNoRoom$")
		child.Env = append(os.Environ(), "LATFLOW_TEST_NO_ROOM=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
		return
	}
	f, dir := randomField(su(3, 4, 4, 4, 8), 7), t.TempDir()
	path := filepath.Join(dir, "c")
	must(t, os.WriteFile(path, []byte("earlier"), 0o600))
	wantError(t, save(t, path, f, []int{2}, config.Options{Format: fileformat.NERSC}), "already exists")

	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	for _, room := range []uint64{20000, 120000} {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: usual.Max}))
		for _, format := range fileformat.Writable() {
			for _, compress := range []bool{false, true} {
				err := save(t, path, f, []int{1, 1, 1, 4}, config.Options{Format: format, Compress: compress, Overwrite: true, Plaquette: 0.5})
				wantError(t, err, "cannot write "+path+": file too large")
				wantFiles(t, dir, "c")
			}
		}
	}
	if got := contents(t, path); string(got) != "earlier" {
		t.Errorf("the earlier file is harmed")
	}
}

func TestBlocksMustTile(t *testing.T) {
	f, dir := small(3), t.TempDir()
	wantError(t, onRanks(t, []int{2}, func(c comm.Comm) error {
		return config.Write(c, filepath.Join(dir, "c"), f.Block(nil, 0), config.Options{Shape: f.Shape, Format: fileformat.NPY})
	}), "the ranks hold 64 sites")
	wantFiles(t, dir)
}
