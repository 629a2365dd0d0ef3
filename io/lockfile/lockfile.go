// Package lockfile lets one process at a time write a folder, also on a file
// system that refuses flock or keeps it per node.
//
// The holder names its node in the file, and rewrites a counter there every
// second. On that node, flock tells at once whether it lives. From any other, a
// lock whose counter stands still is taken over. A holder that was only
// suspended finds that out from Check.
package lockfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"latflow/io/atomicfile"
)

// ErrHeld means that another process has the lock.
var ErrHeld = errors.New("in use by another latflow")

var errLost = errors.New("the lock was removed, or another run has taken it over")

// A record is the text of a lock file.
type record struct {
	token string // of one holder
	host  string
	pid   int
	// kernel names the running system on which the holder has a flock, or is "-".
	kernel string
	beat   int
}

const (
	recordBytes  = 1024
	recordStart  = "latflow-lock-"
	recordFormat = recordStart + "1 %s %q %d %q %d\n"
)

func (r record) bytes() []byte {
	// Records have one length, so each replaces the last in one write.
	return fmt.Appendf(nil, "%-*s", recordBytes, fmt.Sprintf(recordFormat, r.token, r.host, r.pid, r.kernel, r.beat))
}

// read opens the file anew, which is when NFS shows the writes of other nodes.
// A file that is empty or garbled gives a record without a token. One with another text is an error, so that it stays.
func read(path string) (r record, err error) {
	file, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, recordBytes))
	if _, garbled := fmt.Sscanf(string(text), recordFormat, &r.token, &r.host, &r.pid, &r.kernel, &r.beat); garbled != nil {
		r = record{}
	}
	// A crash can leave zeros, or the first bytes alone.
	if start := strings.Trim(string(text), "\x00"); !strings.HasPrefix(start, recordStart) && !strings.HasPrefix(recordStart, start) {
		return r, fmt.Errorf("%s is a file that latflow did not write, and its lock would replace it", path)
	}
	return r, err
}

func (r record) held() error {
	if r.token == "" {
		return ErrHeld
	}
	return fmt.Errorf("%w (process %d on %s)", ErrHeld, r.pid, r.host)
}

// A node is what a lock needs of the system.
type node struct {
	host, kernel string
	flock        func(*os.File) error
	// beat is the time between a holder's writes, and silence that after which it counts as dead.
	beat, silence time.Duration
}

func thisNode() node {
	// Either may be missing, as the second is outside Linux.
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return node{host: host, kernel: cmp.Or(strings.TrimSpace(string(boot)), host), beat: time.Second, silence: 30 * time.Second,
		flock: func(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }}
}

// A Lock is held until Release, or until its process ends.
type Lock struct {
	path    string
	file    *os.File
	token   string
	lost    atomic.Bool
	release chan struct{}
	beating sync.WaitGroup
}

// Acquire takes the lock at path. It gives a living holder the patience to end, and then fails with ErrHeld.
// With patience, it also waits out the silence of a holder on another node. Before any wait it
// calls waiting, if that is not nil, with the holder and the longest that the wait can take.
func Acquire(path string, patience time.Duration, waiting func(holder error, limit time.Duration)) (*Lock, error) {
	return thisNode().acquire(path, patience, waiting)
}

func (n node) acquire(path string, patience time.Duration, waiting func(error, time.Duration)) (*Lock, error) {
	began := time.Now()
	var last record
	lastChange, alive := began, false
	for first := true; ; first = false {
		lock, holder, flocked, err := n.try(path, func(r record) bool {
			if r.token == "" { // its maker was killed at once, or is about to write
				return r == last && time.Since(lastChange) > 2*n.beat
			}
			return r == last && time.Since(lastChange) > n.silence
		})
		if lock != nil || err != nil {
			return lock, err
		}
		if holder != last {
			last, lastChange, alive = holder, time.Now(), !first
		}
		// A holder that still beats when patience is over is not dying.
		if patience == 0 || flocked && time.Since(began) > patience || alive && lastChange.Sub(began) > patience {
			return nil, holder.held()
		}
		if first && waiting != nil {
			limit := n.silence
			if flocked {
				limit = patience
			}
			waiting(holder.held(), limit)
		}
		const looksPerBeat = 20
		time.Sleep(n.beat / looksPerBeat)
	}
}

// try takes the lock if it is free, or if dead says so of its holder. Otherwise
// it returns the holder, and whether flock shows that to be alive.
func (n node) try(path string, dead func(record) bool) (lock *Lock, holder record, flocked bool, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	created := err == nil
	if errors.Is(err, fs.ErrExist) {
		if file, err = os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0); errors.Is(err, fs.ErrNotExist) {
			return nil, holder, false, nil // just released
		}
	}
	if err != nil {
		return nil, holder, false, err
	}
	defer func() {
		if lock == nil {
			file.Close()
		}
	}()
	own := record{token: rand.Text(), host: n.host, pid: os.Getpid(), kernel: n.kernel}
	refusal := n.flock(file)
	if refusal != nil {
		own.kernel = "-"
	}
	holder, err = read(path)
	flocked = errors.Is(refusal, syscall.EWOULDBLOCK)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, holder, false, err
	}
	certain := created && holder.token == "" || refusal == nil && holder.kernel == n.kernel
	if flocked || !atomicfile.LeadsTo(path, file) || !certain && !dead(holder) {
		return nil, holder, flocked, nil
	}
	if err := store(file, own); err != nil {
		return nil, holder, false, errors.Join(err, os.Remove(path))
	}
	if !certain {
		// Others may have waited for the same silence. The last to write wins.
		time.Sleep(2 * n.beat)
		if holder, _ = read(path); holder.token != own.token {
			return nil, holder, false, nil
		}
	}
	lock = &Lock{path: path, file: file, token: own.token, release: make(chan struct{})}
	lock.beating.Go(func() { lock.keepBeating(own, n.beat) })
	return lock, own, false, nil
}

// store syncs, or NFS would keep the record on this node.
func store(file *os.File, r record) error {
	if _, err := file.WriteAt(r.bytes(), 0); err != nil {
		return err
	}
	return file.Sync()
}

func (l *Lock) keepBeating(own record, beat time.Duration) {
	for {
		select {
		case <-l.release:
			return
		case <-time.After(beat):
		}
		if l.Check() != nil {
			return
		}
		own.beat++
		_ = store(l.file, own) // a missed beat is harmless, and after many Check tells of a takeover
	}
}

// Check looks at the file, and fails if the lock is no longer this one's.
func (l *Lock) Check() error {
	holder, err := read(l.path)
	if errors.Is(err, fs.ErrNotExist) || holder.token != "" && holder.token != l.token {
		l.lost.Store(true)
	}
	return l.Err()
}

// Err is what Check last found, at most a beat ago. It costs nothing.
func (l *Lock) Err() error {
	if l.lost.Load() {
		return fmt.Errorf("%s: %w", l.path, errLost)
	}
	return nil
}

// Release gives the lock up, and removes its file.
func (l *Lock) Release() {
	close(l.release)
	l.beating.Wait()
	if l.Check() == nil {
		_ = os.Remove(l.path) // one that stays is taken over like that of a killed run
	}
	l.file.Close()
}
