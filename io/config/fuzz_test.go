package config_test

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

// fuzzReader checks that any file is refused, or gives finite numbers and a
// field in proportion to its length.
func fuzzReader(f *testing.F, seeds ...[]byte) {
	for _, b := range seeds {
		f.Add(b)
	}
	path := filepath.Join(f.TempDir(), "c")
	f.Fuzz(func(t *testing.T, b []byte) {
		must(t, os.WriteFile(path, b, 0o600))
		var hints config.Hints
		if len(b)%16 == 0 { // as is a record of bare links
			hints.Size = []int{2, 2, 2, 2}
		}
		file, err := config.Open(comm.Self(), path, hints)
		if err != nil {
			return
		}
		defer file.Close()
		if reals := file.Shape.Volume() * int64(file.Shape.SiteReals()); reals > int64(len(b)) {
			if !file.Compressed {
				t.Fatalf("%d bytes pass for %v", len(b), file.Shape)
			}
			return
		}
		field := plainfield.New(file.Shape)
		if _, err := file.Read(field.Block(nil, 0), 1); err == nil && math.IsNaN(field.Distance(field)) {
			t.Fatal("accepted a number that is not finite")
		}
	})
}

func tiny(f *testing.F, n int, o config.Options) []byte {
	return encoded(f, randomField(su(n, 1, 1, 1, 2), 8), o)
}

func FuzzNERSC(f *testing.F) {
	fuzzReader(f, tiny(f, 3, config.Options{Format: fileformat.NERSC}), tiny(f, 2, config.Options{Format: fileformat.NERSC, Precision: 32}),
		nerscFile("4D_SU4_GAUGE", make([]float64, 32*4*24)),
		nerscFile("4D_SU2_GAUGE_SMALL", make([]float64, 32*4*3)))
}

func FuzzILDG(f *testing.F) {
	fuzzReader(f, tiny(f, 3, config.Options{Format: fileformat.ILDG, Precision: 32}))
}

func FuzzBareLIME(f *testing.F) {
	fuzzReader(f, limeFile(record{"ildg-binary-data", bigEndian(rough(su(2, 2, 2, 2, 2), 1).Reals)}))
}

func FuzzHiRep(f *testing.F) { fuzzReader(f, hirepFile(rough(su(2, 1, 2, 1, 2), 1), false)) }

func FuzzGzip(f *testing.F) {
	fuzzReader(f, gzipped(f, tiny(f, 2, config.Options{Format: fileformat.NPY})))
}

func FuzzSciDAC(f *testing.F) {
	r := records(f, tiny(f, 3, config.Options{Format: fileformat.ILDG, Precision: 32}))
	fuzzReader(f, limeFile(r[0], r[2], record{"scidac-binary-data", r[6].text}, r[7]))
}

func FuzzOpenQCD(f *testing.F) {
	fuzzReader(f, encoded(f, randomField(su(3, 2, 2, 2, 2), 8), config.Options{Format: fileformat.OpenQCD}))
}

func FuzzMILC(f *testing.F) {
	fuzzReader(f, tiny(f, 3, config.Options{Format: fileformat.MILC}), milcFile(small(3), binary.LittleEndian, false, shuffled()))
}

func FuzzNPY(f *testing.F) {
	fuzzReader(f, tiny(f, 2, config.Options{Format: fileformat.NPY}),
		npyFile("{'descr': '<f8', 'fortran_order': False, 'shape': (2, 2)}", make([]float64, 4)),
		npyFile("{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3, 2)}", make([]float64, 12)))
}

func FuzzZstd(f *testing.F) {
	fuzzReader(f, tiny(f, 2, config.Options{Format: fileformat.NPY, Compress: true}), pack(f, tiny(f, 2, config.Options{Format: fileformat.NERSC})))
}
