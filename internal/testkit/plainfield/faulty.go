package plainfield

import (
	"os"
	"path/filepath"

	"latflow/decomp/comm"
)

// Zeroing is a rank on a file system that loses writes: whenever the ranks
// meet, eight bytes of the file under construction for Path turn to zeros.
type Zeroing struct {
	comm.Comm
	Path   string
	Offset int64
}

// SumInt64 is part of every agreement between ranks.
func (z Zeroing) SumInt64(v []int64) {
	z.Barrier()
	dir, name := filepath.Split(z.Path)
	if file, err := os.OpenFile(dir+"."+name+".partial", os.O_WRONLY, 0); err == nil {
		_, _ = file.WriteAt(make([]byte, 8), z.Offset) // the test fails if nothing is lost
		_ = file.Close()
	}
	z.Comm.SumInt64(v)
}
