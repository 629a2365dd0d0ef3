package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFolder(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	got := map[string]string{}
	for _, e := range entries {
		b, _ := os.ReadFile(filepath.Join(dir, e.Name()))
		got[e.Name()] = string(b)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestAppearsOnlyWhenComplete(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	must(t, os.WriteFile(filepath.Join(dir, ".f.partial"), []byte("left by a killed run"), 0o600))
	must(t, commtest.Local(3, func(c comm.Comm) error {
		return Write(c, path, false, func(f *File) error {
			_, err := f.WriteAt([]byte{'a' + byte(c.Rank())}, int64(c.Rank()))
			if _, err := os.Stat(path); err == nil {
				t.Error("the file exists too early")
			}
			return err
		})
	}))
	wantFolder(t, dir, map[string]string{"f": "abc"})
	must(t, WriteFile(path, []byte("d")))
	wantFolder(t, dir, map[string]string{"f": "d"})
}

func TestFailureOnOneRank(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteFile(filepath.Join(dir, "f"), []byte("old")))
	for name, want := range map[string]string{"f": "no space left", "f/g": "not a directory", "absent/f": "no such file", ".": "not a regular file"} {
		must(t, commtest.Local(3, func(c comm.Comm) error {
			err := Write(c, filepath.Join(dir, name), true, func(*File) error { return []error{nil, nil, syscall.ENOSPC}[c.Rank()] })
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s, rank %d: %v", name, c.Rank(), err)
			}
			return nil
		}))
		wantFolder(t, dir, map[string]string{"f": "old"})
	}
}

func TestFileThatAppearsMeanwhileIsKept(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	err := Write(comm.Self(), path, false, func(*File) error { return os.WriteFile(path, []byte("theirs"), 0o600) })
	if !errors.Is(err, fs.ErrExist) {
		t.Error(err)
	}
	wantFolder(t, dir, map[string]string{"f": "theirs"})
}

func TestLaterWriterWins(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	err := Write(comm.Self(), path, true, func(*File) error {
		_ = os.Remove(filepath.Join(dir, ".f.partial"))
		return os.WriteFile(filepath.Join(dir, ".f.partial"), []byte("unfinished"), 0o600)
	})
	if err == nil {
		t.Error("published another writer's temporary")
	}
	wantFolder(t, dir, map[string]string{".f.partial": "unfinished"})
	must(t, WriteFile(filepath.Join(dir, "g.partial"), nil))
	must(t, WriteFile(filepath.Join(dir, ".download.partial"), nil))
	must(t, RemoveLeftovers(dir, func(name string) bool { return name != "download" }))
	wantFolder(t, dir, map[string]string{"g.partial": "", ".download.partial": ""})
}
