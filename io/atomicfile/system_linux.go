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

func onNFS(f *os.File) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(int(f.Fd()), &system) == nil && system.Type == unix.NFS_SUPER_MAGIC
}

// dropCache makes the next reads of a synced file come from the file system's server.
func dropCache(f *os.File) error { return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }
