package state

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

func TestACheckpointThatLosesBytesLeavesTheOldOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	contents, chains := random(config.Shape{N: 2, Size: []int{4, 4}}, 2)
	must(t, Write(comm.Self(), path, contents, deal(chains, comm.Self(), nil), 1))
	old, err := os.ReadFile(path)
	must(t, err)
	contents.Metadata = []byte(`{"step": 8}`)
	for _, grid := range [][]int{nil, {2, 2}} {
		for _, offset := range []int64{0, contents.FileSize() / 2, contents.FileSize() - 8} {
			must(t, commtest.Local(plainfield.Ranks(grid), func(c comm.Comm) error {
				err := Write(plainfield.Zeroing{Comm: c, Path: path, Offset: offset}, path, contents, deal(chains, c, grid), 1)
				if err == nil || !strings.Contains(err.Error(), "has not kept") {
					t.Errorf("grid %v, zeros at %d, rank %d: %v", grid, offset, c.Rank(), err)
				}
				return nil
			}))
			if now, _ := os.ReadFile(path); !bytes.Equal(now, old) {
				t.Fatalf("grid %v, zeros at %d: the old checkpoint is gone", grid, offset)
			}
		}
	}
}
