package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
)

// confinement says which of the conditions hold under which Linux's NFS client writes only the bytes that it is given.
func confinement(f *File) (locked, synchronous bool, err error) {
	flags, err := unix.FcntlInt(f.file.Fd(), unix.F_GETFL, 0)
	if err != nil {
		return false, false, err
	}
	// This query also sees the locks of its own process.
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(f.file.Fd(), unix.F_OFD_GETLK, &lock)
	return lock.Type != unix.F_UNLCK && lock.Start > 0, flags&unix.O_DSYNC != 0, err
}

func TestOnlySeveralNodesOnNFSConfineTheirWrites(t *testing.T) {
	for _, c := range []struct {
		nodes                           int
		nfs, locks, locked, synchronous bool
	}{
		{nodes: 2, nfs: true, locks: true, locked: true},
		{nodes: 2, nfs: true, synchronous: true},
		{nodes: 1, nfs: true, locks: true},
		{nodes: 2, locks: true},
	} {
		dir := t.TempDir()
		must(t, commtest.Local(3, func(ranks comm.Comm) error {
			n := thisNode()
			n.name, n.onNFS = fmt.Sprint(ranks.Rank()%c.nodes), func(*os.File) bool { return c.nfs }
			if !c.locks {
				n.lock = func(*os.File, int64) error { return syscall.ENOLCK }
			}
			return n.write(ranks, filepath.Join(dir, "f"), false, func(f *File) error {
				if locked, synchronous, err := confinement(f); err != nil || locked != c.locked || synchronous != c.synchronous {
					t.Errorf("%+v, rank %d: locked %v, synchronous %v, error %v", c, ranks.Rank(), locked, synchronous, err)
				}
				_, err := f.WriteAt([]byte{'a' + byte(ranks.Rank())}, int64(ranks.Rank()))
				return err
			})
		}))
		wantFolder(t, dir, map[string]string{"f": "abc"})
	}
}

// A stale rank finds the old file under the temporary's name, as through a cached entry of the folder.
type stale struct {
	comm.Comm
	dir string
}

func (s stale) Broadcast(b []byte, root int) []byte {
	if temporary := filepath.Join(s.dir, ".f.partial"); s.Rank() == 1 && os.Remove(temporary) == nil {
		_ = os.Link(filepath.Join(s.dir, "f"), temporary) // the test fails without it
	}
	return s.Comm.Broadcast(b, root)
}

func TestANodeNeverWritesIntoTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	must(t, WriteFile(path, []byte("old")))
	must(t, commtest.Local(2, func(c comm.Comm) error {
		n := thisNode()
		n.name, n.onNFS = fmt.Sprint(c.Rank()), func(*os.File) bool { return true }
		err := n.write(stale{c, dir}, path, true, func(f *File) error {
			_, err := f.WriteAt([]byte("n"), int64(c.Rank()))
			return err
		})
		if err == nil || !strings.Contains(err.Error(), "an earlier file") {
			t.Errorf("rank %d: %v", c.Rank(), err)
		}
		return nil
	}))
	if text, _ := os.ReadFile(path); string(text) != "old" {
		t.Errorf("the old file holds %q", text)
	}
}
