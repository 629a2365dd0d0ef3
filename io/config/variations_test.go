package config_test

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"latflow/internal/fileformat"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
	"latflow/io/internal/lime"
)

// edit replaces a pattern, which must be there, in a NERSC header.
func edit(t testing.TB, file []byte, pattern, with string) []byte {
	t.Helper()
	end := bytes.Index(file, []byte("END_HEADER\n")) + len("END_HEADER\n")
	re := regexp.MustCompile(pattern)
	if !re.Match(file[:end]) {
		t.Fatalf("no %q in the header", pattern)
	}
	return append(re.ReplaceAll(file[:end], []byte(with)), file[end:]...)
}

// nerscFile makes a big-endian double-precision file by hand.
func nerscFile(datatype string, reals []float64) []byte {
	var sum uint32
	for _, x := range reals {
		sum += uint32(math.Float64bits(x)) + uint32(math.Float64bits(x)>>32)
	}
	b := fmt.Appendf(nil, "BEGIN_HEADER\nDATATYPE = %s\nDIMENSION_1 = 2\nDIMENSION_2 = 2\nDIMENSION_3 = 2\nDIMENSION_4 = 4\n"+
		"CHECKSUM = %x\nFLOATING_POINT = IEEE64BIG\nEND_HEADER\n", datatype, sum)
	b, _ = binary.Append(b, binary.BigEndian, reals)
	return b
}

func small(n int) *plainfield.Field { return randomField(su(n, 2, 2, 2, 4), 5) }

func TestNERSCHeaders(t *testing.T) {
	f := small(3)
	plaquette, _ := measured(f)
	single := config.Options{Precision: 32}
	for name, c := range map[string]struct {
		o             config.Options
		pattern, with string
	}{
		"CRLF":               {pattern: "\n", with: "\r\n"},
		"blank lines":        {pattern: "\n(.)", with: "\n\n$1"},
		"byte-order mark":    {pattern: "^", with: "\ufeff"},
		"no spaces":          {pattern: " = ", with: "="},
		"tabs":               {pattern: " = ", with: " \t=\t "},
		"lower case":         {pattern: "DATATYPE.*", with: "datatype = 4d_su3_gauge"},
		"0x":                 {pattern: "CHECKSUM = ", with: "CHECKSUM = 0x"},
		"no checksum":        {pattern: "CHECKSUM.*\n"},
		"no stated values":   {pattern: "(PLAQUETTE|LINK_TRACE|SEQUENCE).*\n"},
		"few digits":         {pattern: "PLAQUETTE.*", with: fmt.Sprintf("PLAQUETTE = %.3f", plaquette)},
		"Fortran exponent":   {pattern: "PLAQUETTE.*", with: strings.Replace(fmt.Sprintf("PLAQUETTE = %.1e", plaquette), "e", "D", 1)},
		"3X3":                {config.Options{AllRows: true}, "3x3", "3X3"},
		"no datatype":        {config.Options{AllRows: true}, "DATATYPE.*\n", ""},
		"no floating point":  {single, "FLOATING_POINT.*\n", ""},
		"bare IEEE32, big":   {single, "32BIG", "32"},
		"bare IEEE32, small": {config.Options{Precision: 32, ByteOrder: config.LittleEndian}, "32LITTLE", "32"},
		"bare IEEE64, big":   {pattern: "64BIG", with: "64"},
		"bare IEEE64, small": {config.Options{ByteOrder: config.LittleEndian}, "64LITTLE", "64"},
	} {
		t.Run(name, func(t *testing.T) {
			c.o.Format = fileformat.NERSC
			l := accepted(t, edit(t, encoded(t, f, c.o), c.pattern, c.with), f, 2e-7)
			if l.header.HasChecksum != (name != "no checksum") {
				t.Error("wrong HasChecksum")
			}
		})
	}
}

func TestNERSCDatatypes(t *testing.T) {
	accepted(t, nerscFile("4D_SU4_GAUGE", small(4).Reals), small(4), 0) // Chroma's full matrices
	for _, n := range []int{2, 3, 4, 6} {
		f := small(n)
		var rows, parameters []float64
		for u := range slices.Chunk(f.Reals, 2*n*n) {
			rows = append(rows, u[:2*n*(n-1)]...)
			if n == 2 {
				parameters = append(parameters, math.Atan2(u[1], u[0]), u[2], u[3])
			} else {
				parameters = append(append(parameters, u[2:8]...), math.Atan2(u[1], u[0]), math.Atan2(u[13], u[12]))
			}
		}
		accepted(t, nerscFile(fmt.Sprintf("4D_SU%d_GAUGE", n), rows), f, 1e-14)
		if n <= 3 {
			accepted(t, nerscFile(fmt.Sprintf("4D_SU%d_GAUGE_SMALL", n), parameters), f, 1e-11)
		}
	}
}

type record struct{ name, text string }

func limeFile(records ...record) (b []byte) {
	for _, r := range records {
		b = lime.Append(b, r.name, lime.Begin|lime.End, r.text)
	}
	return b
}

func records(t testing.TB, file []byte) (all []record) {
	must(t, lime.Walk(bytes.NewReader(file), func(r lime.Record) (bool, error) {
		all = append(all, record{r.Type, string(file[r.Offset:][:r.Length])})
		return true, nil
	}))
	return all
}

func TestLIMEVariations(t *testing.T) {
	f := small(3)
	links, _ := binary.Append(nil, binary.BigEndian, f.Reals)
	var a, b uint32
	for r := range len(links) / 576 {
		c := crc32.ChecksumIEEE(links[576*r:][:576])
		a, b = a^bits.RotateLeft32(c, r%29), b^bits.RotateLeft32(c, r%31)
	}
	format := record{"ildg-format", "\n<?xml version='1.0' encoding='ISO-8859-1'?>\n<ildgFormat><field> su3gauge </field>" +
		"<precision>64</precision><lx>2</lx><ly>2</ly><lz>2</lz><lt>\n4\n</lt></ildgFormat>\x00"}
	data := record{"ildg-binary-data", string(links)}
	sum := record{"scidac-checksum", fmt.Sprintf("<scidacChecksum><suma>%x</suma><sumb>%X</sumb></scidacChecksum>\x00", a, b)}
	file := record{"scidac-private-file-xml", "<scidacFile><dims>2 2\n2 4 </dims><volfmt>0</volfmt></scidacFile>"}
	field := record{"scidac-private-record-xml", "<scidacRecord><precision>D</precision><colors>3</colors></scidacRecord>"}
	other := record{"scidac-checksum", "<scidacChecksum><suma>1</suma><sumb>2</sumb></scidacChecksum>"}
	for name, c := range map[string]struct {
		records []record
		format  fileformat.Format
	}{
		"tmLQCD":       {[]record{{"xlf-info", "plaquette = 0.5 <"}, format, data, sum}, fileformat.ILDG},
		"reordered":    {[]record{sum, data, {"empty", ""}, format}, fileformat.ILDG},
		"no checksum":  {[]record{format, data}, fileformat.ILDG},
		"not measured": {[]record{{"scidac-record-xml", "<usqcdInfo><plaq>0</plaq><linktr/></usqcdInfo>"}, format, data, sum}, fileformat.ILDG},
		"two fields":   {[]record{format, data, sum, {"scidac-binary-data", "12345"}, other}, fileformat.ILDG},
		"SciDAC":       {[]record{file, field, {"scidac-binary-data", data.text}, sum}, fileformat.SciDAC},
	} {
		t.Run(name, func(t *testing.T) {
			h := accepted(t, limeFile(c.records...), f, 0).header
			if h.Format != c.format || h.HasChecksum != (name != "no checksum") {
				t.Errorf("wrong header %+v", h)
			}
		})
	}
	refused(t, limeFile(format, data, other), "checksum mismatch")
	refused(t, limeFile(format, data, record{"scidac-checksum", "<scidacChecksum><su"}), "suma")
	refused(t, limeFile(data), "32 sites of SU(3) in 4 dimensions, but does not state its extents: give --size")
	refused(t, limeFile(format), "no ildg-binary-data")
	refused(t, limeFile(record{format.name, strings.Replace(format.text, "su3gauge", "diracFermion", 1)}, data), "not a gauge field")
	refused(t, limeFile(record{format.name, strings.Replace(format.text, "<lx>2", "<lx>2000000", 1)}, data), "2000000x2x2x4")
}

// milcFile makes a file by hand. A list gives the order of its sites.
func milcFile(f *plainfield.Field, order binary.ByteOrder, double bool, list []int32) []byte {
	reals, magic := f.Reals, int32(20103)
	if list != nil {
		reals = nil
		for _, site := range list {
			reals = append(reals, f.Reals[72*site:][:72]...)
		}
	}
	var (
		sums [2]uint32
		data []byte
	)
	for i, x := range reals {
		word := math.Float32bits(float32(x))
		if double {
			word, magic = uint32(math.Float64bits(x))+uint32(math.Float64bits(x)>>32), 20104
			data, _ = binary.Append(data, order, x)
		} else {
			data, _ = binary.Append(data, order, word)
		}
		sums[0] ^= bits.RotateLeft32(word, i%29)
		sums[1] ^= bits.RotateLeft32(word, i%31)
	}
	var b []byte
	for _, v := range []any{[]int32{magic, 2, 2, 2, 4}, [64]byte{}, int32(min(len(list), 1)), list, sums, data} {
		b, _ = binary.Append(b, order, v)
	}
	return b
}

func shuffled() (list []int32) {
	for _, site := range rand.New(rand.NewPCG(1, 1)).Perm(32) {
		list = append(list, int32(site))
	}
	return list
}

func TestMILCVariations(t *testing.T) {
	f, list := small(3), shuffled()
	for _, order := range []binary.ByteOrder{binary.BigEndian, binary.LittleEndian} {
		accepted(t, milcFile(f, order, false, nil), f, 1e-7)
		accepted(t, milcFile(f, order, false, list), f, 1e-7)
		accepted(t, milcFile(f, order, true, nil), f, 0)
	}
	list[3] = list[4]
	refused(t, milcFile(f, binary.BigEndian, false, list), "site list")

	b := milcFile(f, binary.BigEndian, false, nil)
	path := fileOf(t, b)
	plaquette, _ := measured(f)
	sidecar := func(plaquette float64, sums string) error {
		must(t, os.WriteFile(path+".info", fmt.Appendf(nil, "gauge.checksums = \"%s\"\r\ngauge.ssplaq = %f\r\ngauge.stplaq = %f\r\n",
			sums, 3*plaquette+0.1, 3*plaquette-0.1), 0o600))
		_, err := load(t, path, nil)
		return err
	}
	sums := fmt.Sprintf("%x %x", b[88:92], b[92:96])
	must(t, sidecar(plaquette, sums))
	must(t, sidecar(0.5, "1 2")) // another file's
	wantError(t, sidecar(0.5, sums), "plaquette mismatch")
}

func npyFile(dict string, reals []float64) []byte {
	b, _ := binary.Append([]byte("\x93NUMPY\x02\x00"), binary.LittleEndian, uint32(len(dict)))
	b, _ = binary.Append(append(b, dict...), binary.LittleEndian, reals)
	return b
}

func TestNPYAxes(t *testing.T) {
	for dict, shape := range map[string]config.Shape{
		"{'descr': '<c16', 'fortran_order': False, 'shape': (5, 4, 3, 2, 4, 3, 3), }": su(3, 2, 3, 4, 5),
		"{'descr': '<c16', 'fortran_order': False, 'shape': (6, 4, 2, 1, 1), }":       {N: 1, Size: []int{4, 6}},
		"{'descr': '<f8', 'fortran_order': False, 'shape': (6, 4), }":                 {Size: []int{4, 6}},
		"{'descr': '<c16', 'fortran_order': False, 'shape': (5, 5), }":                {N: 5},
	} {
		f := randomField(shape, 6)
		b := encoded(t, f, config.Options{Format: fileformat.NPY})
		data, _ := binary.Append(nil, binary.LittleEndian, f.Reals)
		if want := fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-117s\n%s", dict, data); string(b) != want {
			t.Errorf("%v: the file starts %q", shape, b[:128])
		}
		l, err := load(t, fileOf(t, npyFile(dict, f.Reals)), nil)
		must(t, err)
		must(t, l.header.Match(shape))
	}
	reals := make([]float64, 16)
	refused(t, npyFile("{'descr': '<f8', 'fortran_order': True, 'shape': (4, 4)}", reals), "C order")
	refused(t, npyFile("{'descr': '<i8', 'fortran_order': False, 'shape': (4, 4)}", reals), "complex128")
	refused(t, npyFile("{'descr': '<c16', 'fortran_order': False, 'shape': (8, 1, 1)}", reals), "axes")
	refused(t, npyFile("{'descr': '<f8', 'fortran_order': False, 'shape': (4, 2)}", reals), "longer")
}

func TestAnotherReaderTakesOurNPY(t *testing.T) {
	f := randomField(su(3, 2, 3, 4, 5), 6)
	r, err := npy.NewReader(bytes.NewReader(encoded(t, f, config.Options{Format: fileformat.NPY})))
	must(t, err)
	var links []complex128
	must(t, r.Read(&links))
	if shape := r.Header.Descr.Shape; !slices.Equal(shape, []int{5, 4, 3, 2, 4, 3, 3}) {
		t.Fatalf("the axes are %v", shape)
	}
	for i, z := range links {
		if z != complex(f.Reals[2*i], f.Reals[2*i+1]) {
			t.Fatalf("entry %d is %v", i, z)
		}
	}
}

func TestLabelStaysText(t *testing.T) {
	f := small(3)
	label := "β=6\nEND_HEADER\nDIMENSION_1 = 8\n</info><plaq>9</plaq>&" + strings.Repeat("x", 300)
	b := encoded(t, f, config.Options{Format: fileformat.NERSC, Label: label})
	accepted(t, b, f, 1e-14)
	head, _, _ := strings.Cut(string(b), "END_HEADER")
	if !regexp.MustCompile(`^BEGIN_HEADER\n([A-Z_0-9]{1,16} = [ -<>-~]{1,100}\n)+$`).MatchString(head) ||
		!strings.Contains(head, "SEQUENCE_NUMBER = 1\n") {
		t.Errorf("not a portable header:\n%s", head)
	}

	b = encoded(t, f, config.Options{Format: fileformat.ILDG, Label: label})
	accepted(t, b, f, 0)
	var names []string
	for _, r := range records(t, b) {
		names = append(names, r.name)
		var v struct {
			Info string `xml:"info"`
		}
		if strings.HasPrefix(r.text, "<?xml") {
			must(t, xml.Unmarshal([]byte(r.text), &v))
		}
		if r.name == "scidac-record-xml" && v.Info != string([]rune(label)[:100]) {
			t.Errorf("the label became %q", v.Info)
		}
	}
	if got := strings.Join(names, " "); got != "scidac-private-file-xml scidac-file-xml scidac-private-record-xml "+
		"scidac-record-xml ildg-format ildg-data-lfn ildg-binary-data scidac-checksum" {
		t.Errorf("records: %s", got)
	}
}
