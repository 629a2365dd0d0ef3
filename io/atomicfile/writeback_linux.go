package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback sets the disk to work now, so that the final sync has little
// left to wait for. It is only a hint: that sync reports any error.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
