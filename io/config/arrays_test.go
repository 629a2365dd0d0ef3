package config_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"latflow/internal/fileformat"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

// arrayFiles stores an ensemble.
func arrayFiles(t *testing.T, count int, file func(seed uint64) []byte) (paths []string) {
	dir := t.TempDir()
	for i := range count {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		must(t, os.WriteFile(paths[i], file(uint64(i)), 0o600))
	}
	return paths
}

func TestEnsemblesShowTheirAxes(t *testing.T) {
	for _, c := range []struct {
		shape       config.Shape
		width       float64
		names, kind string
	}{
		{u1(2, 2), 0.2, "x,t,mu", ""},
		{u1(4, 4), 0.45, "x,t,mu", "phases"},
		{u1(4, 4), 0.45, "x,t,mu", "angles"},
		{u1(4, 6), 0.45, "mu,x,t", "angles"},
		{u1(8, 8), 0.9, "x,t,mu", ""},
		{su(3, 2, 2), 0.2, "t,x,mu,col,row", ""},
		{su(2, 2, 2, 2), 0.4, "x,y,t,mu", ""},
	} {
		t.Run(fmt.Sprint(c.shape, c.names, c.kind), func(t *testing.T) {
			var hints config.Hints
			store := func(names string) []string {
				return arrayFiles(t, 200, func(seed uint64) (b []byte) {
					b, hints = arrayFile(t, inRandomGauge(nearUnit(c.shape, c.width, seed), seed), names, c.kind)
					return b
				})
			}
			usual := fileformat.CommonAxes(len(c.shape.Size)).String()
			ours, theirs := store(usual), store(c.names)
			wantError(t, config.CheckArrays(theirs, config.Hints{}), "with --axes "+c.names)
			wantError(t, config.CheckArrays(theirs, config.Hints{Size: c.shape.Size}), "with --axes "+c.names)
			must(t, config.CheckArrays(theirs, hints))
			must(t, config.CheckArrays(ours, config.Hints{Size: c.shape.Size}))
			wantError(t, config.CheckArrays(ours, hints), "with --axes "+usual)
		})
	}
}

func TestEnsemblesShowTheirAngles(t *testing.T) {
	var hints config.Hints
	paths := arrayFiles(t, 100, func(seed uint64) (b []byte) {
		b, hints = arrayFile(t, rough(u1(4, 3), seed), "t,x,mu", "angles")
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(b)
		must(t, err)
		must(t, w.Close())
		return packed.Bytes()
	})
	// Other files neither count nor stop the check.
	paths = slices.Insert(paths, 1, "missing", fileOf(t, nil), fileOf(t, array("f8", []int{4, 4}, make([]float64, 16))))
	wantError(t, config.CheckArrays(paths, config.Hints{}), "can pass for a scalar field: measure, verify or convert them with --axes t,x,mu")
	must(t, config.CheckArrays(paths, hints))
}

// Noise does not average away in a chain that hardly moves.
func TestSoundEnsemblesAreNotRefused(t *testing.T) {
	for _, shape := range []config.Shape{u1(2, 2), u1(4, 4), u1(8, 8), su(2, 2, 2, 2), su(3, 4, 4), {Size: []int{2, 2, 2}}, {Size: []int{2, 4, 4}}, {Size: []int{3, 3, 3, 3}}} {
		draws := []func(seed uint64) *plainfield.Field{func(seed uint64) *plainfield.Field { return randomField(shape, seed) }}
		if shape.N > 0 {
			for _, width := range []float64{0, 0.2} {
				draws = append(draws, func(seed uint64) *plainfield.Field { return nearUnit(shape, width, seed) })
			}
		}
		for _, draw := range draws {
			paths := arrayFiles(t, 40, func(seed uint64) []byte { return encoded(t, draw(seed), config.Options{Format: fileformat.NPY}) })
			must(t, config.CheckArrays(paths, config.Hints{}))
			for moves := range 5 {
				must(t, config.CheckArrays(slices.Repeat(paths[5*moves:][:moves+1], 30), config.Hints{}))
			}
		}
	}
}
