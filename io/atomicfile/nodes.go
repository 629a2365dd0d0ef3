package atomicfile

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"latflow/decomp/comm"
)

// A node is what writing needs to know of a rank's system.
type node struct {
	name  string
	onNFS func(*os.File) bool
	lock  func(f *os.File, offset int64) error
}

func thisNode() node {
	name, _ := os.Hostname() // nodes without names count as one
	return node{name, onNFS, func(f *os.File, offset int64) error {
		return syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: offset, Len: 1})
	}}
}

// amongOthers reports whether some ranks are on other nodes. Collective.
func (n node) amongOthers(c comm.Comm) bool {
	return c.Size() > 1 && comm.Any(c, string(c.Broadcast([]byte(n.name), 0)) != n.name)
}

// refresh makes NFS forget the names that this node has cached for a folder. The temporary's could
// still lead to the last file that had it, which is now the very file that must stay whole.
func refresh(dir string) {
	if folder, err := os.Open(dir); err == nil { // join finds what a failure leads to
		_ = folder.Close()
	}
}

// join readies an open file for writing beside other nodes. Collective; the error is this rank's own.
func (f *File) join(c comm.Comm, n node) error {
	var inode string // on NFS, the same for all nodes
	if info, err := f.file.Stat(); err == nil && n.onNFS(f.file) {
		inode = fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino)
	}
	switch created := string(c.Broadcast([]byte(inode), 0)); {
	case inode == "":
		return nil
	case created != "" && inode != created: // rank 0 may be on the server itself
		return errors.New("another node finds an earlier file under the temporary's name: is the folder mounted with nocto?")
	}
	return f.confineWrites(n)
}

// confineWrites keeps this rank's writes off the bytes of other nodes.
//
// Linux's NFS client extends a write to the whole page as it has it cached, with zeros where other nodes
// write. It does not while the node holds a lock on part of the file, or if the file was opened with O_DSYNC:
// see nfs_can_extend_write in fs/nfs/write.c. The lock goes first, since with O_DSYNC each write waits for the server.
func (f *File) confineWrites(n node) error {
	const beyondData = 1 << 62 // some servers enforce locks
	if n.lock(f.file, beyondData+int64(f.rank)) == nil {
		return nil
	}
	other, err := os.OpenFile(f.temporary(), os.O_WRONLY|syscall.O_DSYNC, 0)
	if err != nil {
		return err
	}
	other, f.file = f.file, other
	return other.Close()
}
