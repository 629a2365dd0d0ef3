package archive_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/io/config"
	"latflow/machine"
	"latflow/measure/archive"
	"latflow/params"
)

func TestOneMatrixMustLieInItsGroup(t *testing.T) {
	shape, m := params.Shape{N: 2}, must.Have(machine.New(comm.Self(), 1, 1, ""))
	for scale, sound := range map[float64]bool{1: true, 3: false} {
		const dict = "{'descr': '<c16', 'fortran_order': False, 'shape': (2, 2)}"
		file := append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(dict)), 0}, dict...)
		path := filepath.Join(t.TempDir(), "matrix.npy")
		if err := os.WriteFile(path, must.Have(binary.Append(file, binary.LittleEndian, []float64{0, scale, 0, 0, 0, 0, scale, 0})), 0o600); err != nil {
			t.Fatal(err)
		}
		r := m.NewReader(config.Hints{})
		err := r.Read(path, shape, func(archive.Loaded) error { return nil })
		if r.Close(); (err == nil) != sound || err != nil && !strings.Contains(err.Error(), "not in U(2)") {
			t.Errorf("a matrix of norm %g gives the error %v", scale, err)
		}
	}
}
