package archive

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latflow/internal/fileformat"
	"latflow/internal/must"
	"latflow/io/config"
	"latflow/io/runfolder"
)

// Each file holds the angles of a pure gauge on 4², with x as the slowest axis.
func TestSmallArraysShowTheirAxesTogether(t *testing.T) {
	const side, dict = 4, "{'descr': '<f8', 'fortran_order': False, 'shape': (4, 4, 2)}"
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	for i := range 30 {
		var gauge [side * side]float64
		for site := range gauge {
			gauge[site] = 2 * math.Pi * rng.Float64()
		}
		file := append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(dict)), 0}, dict...)
		for site, g := range gauge {
			for _, next := range []int{(site + side) % len(gauge), site/side*side + (site+1)%side} {
				file = binary.LittleEndian.AppendUint64(file, math.Float64bits(g-gauge[next]))
			}
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("cfg.", i)), file, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	paths := must.Have(runfolder.ListConfigurations(dir))
	for _, hints := range []config.Hints{{}, {Size: []int{side, side}}} {
		if _, err := Arrange(paths, hints); err == nil || !strings.HasSuffix(err.Error(), "--axes x,t,mu") {
			t.Errorf("with the hints %v: %v", hints, err)
		}
	}
	if _, err := Arrange(paths, config.Hints{Axes: fileformat.Axes{Order: []int{0, 1, 2}}}); err != nil {
		t.Error(err)
	}
}
