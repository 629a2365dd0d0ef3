package config_test

import (
	"path/filepath"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

func TestAFileThatLosesBytesNeverAppears(t *testing.T) {
	field, grid := randomField(su(3, 4, 4, 4, 4), 1), []int{2, 1, 1, 2}
	for _, format := range []fileformat.Format{fileformat.NERSC, fileformat.ILDG, fileformat.MILC, fileformat.OpenQCD, fileformat.NPY} {
		for _, compress := range []bool{false, true} {
			dir := t.TempDir()
			path, o := filepath.Join(dir, "c"), config.Options{Shape: field.Shape, Format: format, Compress: compress}
			for _, offset := range []int64{0, 4096, 60_000} {
				wantError(t, onRanks(t, grid, func(c comm.Comm) error {
					return config.Write(plainfield.Zeroing{Comm: c, Path: path, Offset: offset}, path, field.Block(grid, c.Rank()), o)
				}), "has not kept")
				wantFiles(t, dir)
			}
		}
	}
}
