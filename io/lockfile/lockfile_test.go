package lockfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// fileSystems gives the node of a name, as each kind of file system shows it.
func fileSystems() map[string]func(name string) node {
	with := func(flock func(*os.File) error) func(string) node {
		return func(name string) node {
			return node{host: name, kernel: name, flock: flock, beat: 50 * time.Millisecond, silence: time.Second}
		}
	}
	return map[string]func(string) node{
		"shared flock":   with(thisNode().flock),
		"flock per node": with(func(*os.File) error { return nil }),
		"no flock":       with(func(*os.File) error { return syscall.ENOSYS }),
	}
}

func eachFileSystem(t *testing.T, test func(t *testing.T, path string, on func(string) node)) {
	t.Parallel()
	for name, on := range fileSystems() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, filepath.Join(t.TempDir(), "lock"), on)
		})
	}
}

func mustAcquire(t *testing.T, n node, path string, patience time.Duration) *Lock {
	t.Helper()
	lock, err := n.acquire(path, patience, nil)
	if err != nil {
		t.Fatal(err)
	}
	return lock
}

// kill does to a lock what the end of its process does.
func kill(l *Lock) {
	close(l.release)
	l.beating.Wait()
	l.file.Close()
}

func TestALivingHolderKeepsTheLock(t *testing.T) {
	eachFileSystem(t, func(t *testing.T, path string, on func(string) node) {
		lock := mustAcquire(t, on("a"), path, 0)
		for _, patience := range []time.Duration{0, 1200 * time.Millisecond} {
			if _, err := on("b").acquire(path, patience, nil); !errors.Is(err, ErrHeld) || !strings.Contains(err.Error(), "on a)") {
				t.Errorf("with patience %v: %v", patience, err)
			}
		}
		if err := lock.Check(); err != nil {
			t.Error(err)
		}
		time.AfterFunc(100*time.Millisecond, lock.Release)
		mustAcquire(t, on("b"), path, time.Minute).Release()
		if _, err := os.Stat(path); err == nil {
			t.Error("the file is left")
		}
	})
}

func TestOneOfManyTakesOverFromTheDead(t *testing.T) {
	eachFileSystem(t, func(t *testing.T, path string, on func(string) node) {
		kill(mustAcquire(t, on("a"), path, 0))
		var winners atomic.Int64
		var group sync.WaitGroup
		for _, name := range []string{"b", "c", "d"} {
			group.Go(func() {
				if lock, err := on(name).acquire(path, 100*time.Millisecond, nil); err == nil {
					winners.Add(1)
					t.Cleanup(lock.Release)
				}
			})
		}
		if group.Wait(); winners.Load() != 1 {
			t.Errorf("%d hold the lock", winners.Load())
		}
	})
}

func TestTheSameNodeTakesOverAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	kill(mustAcquire(t, thisNode(), path, 0))
	mustAcquire(t, thisNode(), path, 0).Release()
}

func TestAnEmptyFileIsNoLock(t *testing.T) {
	eachFileSystem(t, func(t *testing.T, path string, on func(string) node) {
		if err := os.WriteFile(path, nil, 0o666); err != nil {
			t.Fatal(err)
		}
		mustAcquire(t, on("a"), path, time.Second).Release()
	})
}

func TestASuspendedHolderLearnsOfTheTakeover(t *testing.T) {
	t.Parallel()
	path, on := filepath.Join(t.TempDir(), "lock"), fileSystems()["no flock"]
	sleepy := on("a")
	sleepy.beat = time.Hour
	old := mustAcquire(t, sleepy, path, 0)
	lock := mustAcquire(t, on("b"), path, time.Millisecond)
	defer lock.Release()
	if old.Check() == nil {
		t.Error("both hold the lock")
	}
	if old.Release(); lock.Check() != nil {
		t.Error("the old holder removed the new one's lock")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(record{"T", "host", 7, "-", 3}.bytes())
	f.Add([]byte("latf\x00\x00"))
	f.Add([]byte("my notes"))
	f.Fuzz(func(t *testing.T, text []byte) {
		path := filepath.Join(t.TempDir(), "lock")
		if err := os.WriteFile(path, text, 0o666); err != nil {
			t.Fatal(err)
		}
		// Only a text that does not begin as a record does, zeros aside, is another's file.
		start := bytes.Trim(text[:min(len(text), recordBytes)], "\x00")
		n := min(len(start), len(recordStart))
		foreign := string(start[:n]) != recordStart[:n]
		if r, err := read(path); (err != nil) != foreign || r.token == "" && r != (record{}) {
			t.Errorf("got %+v, %v", r, err)
		}
	})
}
