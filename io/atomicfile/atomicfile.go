// Package atomicfile writes files that appear under their name only when they
// are complete and on disk.
//
// The bytes go to ".NAME.partial" beside the file. That name is fixed, so the
// next attempt replaces what a killed run left. Of two writers of one path at
// one time, the earlier fails.
//
// Where several ranks write a file, each reads its bytes back before the file gets its name.
package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"latflow/decomp/comm"
)

const suffix = ".partial"

// File is a file under construction, as one rank sees it.
type File struct {
	// ReadBack has the bytes checked as stored, before the file gets its name. Several
	// ranks always do that. For one, fill may set it before it writes.
	ReadBack bool

	path string
	rank int
	file *os.File

	mutex  sync.Mutex
	pieces []piece
}

// WriteFile replaces or creates the file at path with the given content.
func WriteFile(path string, data []byte) error {
	return Write(comm.Self(), path, true, func(f *File) error {
		_, err := f.WriteAt(data, 0)
		return err
	})
}

// Write builds the file at path from what fill writes on each rank. If any
// rank fails, all return the cause, an earlier file at path is untouched and
// no temporary remains. Without overwrite an existing file is an error that,
// on rank 0, wraps fs.ErrExist. Collective; fill runs on all ranks or on none,
// so it may make collective calls.
func Write(c comm.Comm, path string, overwrite bool, fill func(*File) error) error {
	return thisNode().write(c, path, overwrite, fill)
}

func (n node) write(c comm.Comm, path string, overwrite bool, fill func(*File) error) error {
	f := &File{ReadBack: c.Size() > 1, path: path, rank: c.Rank()}
	err := f.build(c, n, overwrite, fill)
	if err == nil {
		return nil
	}
	if f.rank == 0 && LeadsTo(f.temporary(), f.file) {
		_ = os.Remove(f.temporary()) // the first error is the one to report
	}
	_ = f.file.Close() // which a nil file allows
	c.Barrier()        // no rank returns while the temporary exists
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func (f *File) build(c comm.Comm, n node, overwrite bool, fill func(*File) error) error {
	err := comm.OnRoot(c, func() (err error) {
		if err = checkTarget(f.path, overwrite); err == nil {
			f.file, err = createAfresh(f.temporary())
		}
		return Cause(err)
	})
	if err != nil {
		return err
	}
	severalNodes := n.amongOthers(c)
	if f.rank != 0 {
		if severalNodes {
			refresh(filepath.Dir(f.path))
		}
		if f.file, err = os.OpenFile(f.temporary(), os.O_WRONLY, 0); err != nil {
			err = fmt.Errorf("rank %d cannot open what rank 0 created (is the folder shared?): %w", f.rank, Cause(err))
		}
	}
	if err = comm.Agree(c, err); err != nil {
		return err
	}
	if severalNodes {
		if err = comm.Agree(c, Cause(f.join(c, n))); err != nil {
			return err
		}
	}
	if err = comm.Agree(c, Cause(fill(f))); err != nil {
		return err
	}
	// On NFS a rank's data is only safe once that rank has synced and closed.
	err = f.file.Sync()
	if err == nil && f.rank != 0 {
		err = f.file.Close()
	}
	if err = comm.Agree(c, Cause(err)); err != nil {
		return err
	}
	if f.ReadBack {
		if err = comm.Agree(c, Cause(f.readBack(severalNodes))); err != nil {
			return err
		}
	}
	return comm.OnRoot(c, func() error { return Cause(f.publish(overwrite)) })
}

// WriteAt writes p at a byte offset, where nothing was written before. It is safe for concurrent use.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	if f.ReadBack {
		f.remember(p, offset)
	}
	n, err := f.file.WriteAt(p, offset)
	const worthACall = 1 << 18 // bytes; smaller writes wait for the final sync
	if err == nil && n >= worthACall {
		startWriteback(f.file, offset, int64(n))
	}
	return n, err
}

// Scratch returns a nameless file for this rank alone, on the same file
// system. Closing it, or dying, frees its space.
func (f *File) Scratch() (*os.File, error) {
	name := fmt.Sprintf("%s.%d%s", f.temporary(), f.rank, suffix)
	s, err := createAfresh(name)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(name); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// RemoveLeftovers removes the temporaries that killed writers left in dir, for the files
// whose names are the caller's. Nobody may be writing those meanwhile. A missing folder has none.
func RemoveLeftovers(dir string, ours func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if isTemporary(e.Name()) && ours(strings.TrimSuffix(e.Name()[1:], suffix)) && e.Type().IsRegular() {
			err = errors.Join(err, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return err
}

// isTemporary reports whether name, without a folder, is that of a temporary.
func isTemporary(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, suffix)
}

func (f *File) temporary() string {
	dir, name := filepath.Split(f.path)
	return dir + "." + name + suffix
}

// LeadsTo reports whether a name still leads to an open file.
func LeadsTo(path string, file *os.File) bool {
	open, err := file.Stat()
	named, nameErr := os.Lstat(path)
	return err == nil && nameErr == nil && os.SameFile(open, named)
}

func (f *File) publish(overwrite bool) error {
	if !LeadsTo(f.temporary(), f.file) {
		return errors.New("another process is writing the same file")
	}
	err := f.file.Close()
	if err == nil {
		err = rename(f.temporary(), f.path, overwrite)
	}
	if err != nil {
		_ = os.Remove(f.temporary())
		return err
	}
	dir, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	defer dir.Close()
	// EINVAL: this file system has no way to sync a folder.
	if err := dir.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

func rename(from, to string, overwrite bool) error {
	// A hard link fails rather than replace a file that has appeared meanwhile.
	if !overwrite && os.Link(from, to) == nil {
		return os.Remove(from)
	}
	if err := checkTarget(to, overwrite); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func checkTarget(path string, overwrite bool) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it exists and is not a regular file")
	}
	if _, err := os.Lstat(path); err == nil && !overwrite {
		return fs.ErrExist
	}
	return nil
}

// createAfresh unlinks a leftover rather than truncate it: ranks that outlive
// a killed launcher may still be writing to it.
func createAfresh(path string) (*os.File, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

// Cause drops from an error the name of a temporary, which means nothing to a user.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok && isTemporary(filepath.Base(e.Path)) {
		return e.Err
	}
	return err
}

// A piece is the bytes of one write.
type piece struct {
	offset, length int64
	sum            uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (f *File) remember(p []byte, offset int64) {
	written := piece{offset, int64(len(p)), crc32.Checksum(p, castagnoli)}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pieces = append(f.pieces, written)
}

// readBack fails unless the file holds what this rank wrote. All ranks have synced by then, so nothing
// can change it later. If other nodes wrote too, this one's cache says nothing of what the server has.
func (f *File) readBack(severalNodes bool) error {
	const bufferBytes = 1 << 18 // stays in the processor's cache
	file, err := os.Open(f.temporary())
	if err != nil {
		return err
	}
	defer file.Close()
	if severalNodes {
		if err := dropCache(file); err != nil {
			return err
		}
	}
	slices.SortFunc(f.pieces, func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	buffer, sum := make([]byte, bufferBytes), crc32.New(castagnoli)
	for _, p := range f.pieces {
		sum.Reset()
		n, err := io.CopyBuffer(sum, io.NewSectionReader(file, p.offset, p.length), buffer)
		if err != nil {
			return err
		}
		if n != p.length || sum.Sum32() != p.sum {
			return fmt.Errorf("the file system has not kept the %d bytes that rank %d wrote at byte %d", p.length, f.rank, p.offset)
		}
	}
	return nil
}
