package config_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

// rough is like a thermalised field, with a plaquette of about one half.
func rough(s config.Shape, seed uint64) *plainfield.Field {
	return inRandomGauge(nearUnit(s, 0.45/math.Sqrt(float64(s.N)), seed), seed)
}

// eachSite visits the sites with the axes in the given order, slowest first.
func eachSite(size, order []int, visit func(at []int)) {
	at := make([]int, len(size))
	for i := range int(config.Shape{Size: size}.Volume()) {
		for _, axis := range slices.Backward(order) {
			at[axis], i = i%size[axis], i/size[axis]
		}
		visit(at)
	}
}

func bigEndian(values ...any) string {
	var b []byte
	for _, v := range values {
		b, _ = binary.Append(b, binary.BigEndian, v)
	}
	return string(b)
}

func gzipped(t fataler, b []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.HuffmanOnly)
	_, err := w.Write(b)
	must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func timeFirst(f *plainfield.Field) []int32 {
	return []int32{int32(f.Size[3]), int32(f.Size[0]), int32(f.Size[1]), int32(f.Size[2])}
}

func hirepFile(f *plainfield.Field, quaternions bool) []byte {
	var reals []float64
	eachSite(f.Size, []int{3, 0, 1, 2}, func(at []int) {
		for _, mu := range []int{3, 0, 1, 2} {
			u := linkAt(f, at, mu)
			if quaternions {
				u = []float64{u[0], u[3], u[4], u[1]}
			}
			reals = append(reals, u...)
		}
	})
	plaquette, _ := measured(f)
	return []byte(bigEndian(int32(f.N), timeFirst(f), plaquette, reals))
}

// openqcdFile states the plaquette times the given trace of a unit link.
func openqcdFile(f *plainfield.Field, trace float64) []byte {
	plaquette, _ := measured(f)
	reals := []float64{trace * plaquette}
	eachSite(f.Size, []int{3, 0, 1, 2}, func(at []int) {
		for _, mu := range []int{3, 0, 1, 2} {
			if (at[0]+at[1]+at[2]+at[3])%2 == 1 {
				reals = append(append(reals, linkAt(f, at, mu)...), linkAt(f, at, mu, -1-mu)...)
			}
		}
	})
	b, _ := binary.Append(nil, binary.LittleEndian, timeFirst(f))
	b, _ = binary.Append(b, binary.LittleEndian, reals)
	return b
}

func scidacFile(f *plainfield.Field) []byte {
	return limeFile(record{"scidac-private-file-xml", "<scidacFile><dims>" + strings.Trim(fmt.Sprint(f.Size), "[]") + "</dims></scidacFile>"},
		record{"scidac-private-record-xml", fmt.Sprintf("<scidacRecord><precision>D</precision><colors>%d</colors></scidacRecord>", f.N)},
		record{"scidac-binary-data", bigEndian(f.Reals)})
}

func ildgFile(f *plainfield.Field, field string) []byte {
	return limeFile(record{"ildg-format", fmt.Sprintf("<ildgFormat>%s<precision>64</precision><lx>%d</lx><ly>%d</ly><lz>%d</lz><lt>%d</lt></ildgFormat>",
		field, f.Size[0], f.Size[1], f.Size[2], f.Size[3])}, record{"ildg-binary-data", bigEndian(f.Reals)})
}

// withBoundary multiplies the time links of the last slice.
func withBoundary(f *plainfield.Field, factor float64) *plainfield.Field {
	g, time := &plainfield.Field{Shape: f.Shape, Reals: slices.Clone(f.Reals)}, len(f.Size)-1
	eachSite(f.Size, []int{3, 2, 1, 0}, func(at []int) {
		for i := range linkAt(g, at, time) {
			if at[time] == f.Size[time]-1 {
				linkAt(g, at, time)[i] *= factor
			}
		}
	})
	return g
}

// holds checks a file on one rank, and through gzip on several that cut every axis.
func holds(t *testing.T, b []byte, hints config.Hints, want *plainfield.Field, tolerance float64) (l loaded) {
	t.Helper()
	for _, c := range []struct {
		file []byte
		grid []int
	}{{gzipped(t, b), []int{2, 1, 1, 2}}, {b, []int{1, 2, 2}}, {b, nil}} {
		var err error
		l, err = loadWith(t, fileOf(t, c.file), c.grid[:min(len(c.grid), len(want.Size))], hints)
		if must(t, err); l.String() != want.String() {
			t.Fatalf("read %v, want %v", l.Shape, want.Shape)
		}
		if d := l.Distance(want); !(d <= tolerance) {
			t.Errorf("grid %v: the field is off by %g", c.grid, d)
		}
	}
	return l
}

func TestFilesOfOtherProgramsInAnyGroup(t *testing.T) {
	for _, shape := range []config.Shape{{N: 1, Size: []int{2, 4, 6, 2}}, su(2, 4, 2, 2, 6), su(3, 2, 4, 2, 6), su(4, 2, 2, 4, 2), su(5, 3, 2, 2, 3)} {
		t.Run(shape.String(), func(t *testing.T) {
			f, none, size := rough(shape, 3), config.Hints{}, config.Hints{Size: shape.Size}
			single := make([]float32, len(f.Reals))
			for i, x := range f.Reals {
				single[i] = float32(x)
			}
			holds(t, limeFile(record{"ildg-binary-data", bigEndian(f.Reals)}), size, f, 0)
			holds(t, limeFile(record{"ildg-binary-data", bigEndian(single)}), size, f, 1e-7)
			holds(t, ildgFile(f, ""), none, f, 0)
			holds(t, hirepFile(f, false), none, f, 0)
			if shape.N == 2 {
				holds(t, hirepFile(f, true), none, f, 1e-15)
			}

			// The sign stays where -1 lies in the group.
			signed, want := withBoundary(f, -1), f
			if shape.N%2 == 0 || shape.N == 1 {
				want = signed
			}
			for _, b := range [][]byte{scidacFile(signed), ildgFile(signed, ""), encoded(t, signed, config.Options{Format: fileformat.NPY})} {
				if l := holds(t, b, none, want, 0); l.Antiperiodic != (want == f) || l.Determinant > 1e-13 {
					t.Errorf("%+v", l.Deviations)
				}
			}

			open := withBoundary(f, 0)
			open.Open = true
			refused(t, hirepFile(open, false), "open boundaries")
			if l := holds(t, encoded(t, open, config.Options{Format: fileformat.NPY}), none, open, 0); max(l.Unitarity, l.Determinant) > 1e-13 {
				t.Errorf("%+v", l.Deviations)
			}
			if shape.Size[0]%2 == 0 {
				for _, trace := range []float64{3, float64(shape.N)} {
					holds(t, openqcdFile(f, trace), none, f, 0)
					holds(t, openqcdFile(open, trace), none, open, 0)
				}
			}
		})
	}
	unitary := rough(config.Shape{N: 2, Size: []int{2, 2, 2, 3}}, 1)
	holds(t, ildgFile(unitary, ""), config.Hints{}, unitary, 0)
}

func TestRefusalsNameTheCause(t *testing.T) {
	su2, su3 := rough(su(2, 2, 2, 2, 4), 1), rough(su(3, 2, 2, 2, 4), 1)
	refused(t, ildgFile(su2, "<field>su3gauge</field>"), "its length fits SU(2)")
	refused(t, nerscFile("4D_SU3_GAUGE_3x3", su2.Reals), "its length fits SU(2)")
	refused(t, nerscFile("4D_SU2_GAUGE_2x2", su3.Reals), "its length fits SU(3)")
	refused(t, append([]byte(bigEndian(int32(4))), hirepFile(su3, false)[4:]...), "its length fits SU(3)")
	refused(t, limeFile(record{"ildg-binary-data", strings.Repeat("text", 144)}), "do not begin with unitary matrices")

	once := withBoundary(su3, -1)
	copy(linkAt(once, []int{1, 0, 1, 3}, 3), linkAt(su3, []int{1, 0, 1, 3}, 3))
	refused(t, scidacFile(once), "7 of the 8 time links")
	ajar := withBoundary(su3, 0)
	copy(linkAt(ajar, []int{1, 0, 1, 3}, 3), linkAt(su3, []int{1, 0, 1, 3}, 3))
	refused(t, openqcdFile(ajar, 3), "neither open nor periodic: 7 of the 8")

	packed := gzipped(t, scidacFile(su3))
	refused(t, packed[:len(packed)-3], "truncated")
	for _, plain := range [][]byte{scidacFile(su3), hirepFile(su2, true), openqcdFile(su3, 3), encoded(t, su3, config.Options{Format: fileformat.NPY})} {
		packed := gzipped(t, plain)
		packed[len(packed)-6] ^= 1
		refused(t, packed, "corrupt: gzip: invalid checksum")
	}
}

func TestBareLinksShowTheirExtents(t *testing.T) {
	path := fileOf(t, limeFile(record{"ildg-binary-data", bigEndian(rough(su(3, 4, 6, 2, 8), 1).Reals)}))
	for _, size := range [][]int{{8, 2, 6, 4}, {4, 6, 8, 2}, {6, 4, 2, 8}, {4, 4, 4, 6}} {
		_, err := config.Open(comm.Self(), path, config.Hints{Size: size})
		wantError(t, err, "with --size 4,6,2,8")
	}
	_, err := config.Open(comm.Self(), path, config.Hints{Size: []int{4, 6, 2, 2}})
	wantError(t, err, "holds 384 sites of SU(3)")
	for _, f := range []*plainfield.Field{randomField(su(3, 4, 2, 2, 4), 1), nearUnit(su(3, 4, 2, 2, 4), 0, 1), rough(su(2, 6, 4), 1)} {
		holds(t, limeFile(record{"ildg-binary-data", bigEndian(f.Reals)}), config.Hints{Size: f.Size}, f, 0)
	}
}

func TestLogicalNamesDifferWithTheLinks(t *testing.T) {
	name := func(seed uint64) string {
		return records(t, encoded(t, randomField(su(3, 2, 2, 2, 2), seed), config.Options{Format: fileformat.ILDG, Label: "one theory", Sequence: 1}))[5].text
	}
	if a, b := name(1), name(2); a == b || !strings.HasPrefix(a, "lfn://") {
		t.Errorf("the names are %s and %s", a, b)
	}
}

func TestSignatureAndLabelOutliveTheFormat(t *testing.T) {
	const label = "SU(3), wilson action, beta = 5.7"
	open := func(f *plainfield.Field, o config.Options) (config.Header, uint64) {
		o.Label, o.Sequence = label, 7
		file, err := config.Open(comm.Self(), fileOf(t, encoded(t, f, o)), config.Hints{})
		must(t, err)
		defer file.Close()
		signature, err := file.Signature()
		must(t, err)
		return file.Header, signature
	}
	_, want := open(small(3), config.Options{Format: fileformat.NERSC, Precision: 32, Compress: true})
	for _, format := range fileformat.Writable() {
		h, got := open(small(3), config.Options{Format: format})
		if _, other := open(rough(small(3).Shape, 1), config.Options{Format: format}); got != want || other == want {
			t.Errorf("%s: the signatures are %x and %x, against %x", format, got, other, want)
		}
		if (format == fileformat.NERSC || format == fileformat.ILDG) && (h.Label != label || h.Sequence != 7) {
			t.Errorf("%s: number %d of %q", format, h.Sequence, h.Label)
		}
	}
}
