//go:build mpi && validate && linux

package comm

import (
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A message of more than 2³¹ numbers arrives to its end. To spare the memory,
// its first 16 GiB are one small file, mapped over and over.
func TestValidateMPILongMessage(t *testing.T) {
	if !rerun(t, 2) {
		return
	}
	const body, window = 1 << 31, 1 << 20 // in numbers
	const access = unix.PROT_READ | unix.PROT_WRITE
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	base, err := unix.MmapPtr(-1, 0, nil, 8*(body+window), access, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	must(err)
	f, err := os.Create(filepath.Join(t.TempDir(), "window"))
	must(err)
	defer f.Close()
	must(f.Truncate(8 * window))
	for at := 0; at < body; at += window {
		_, err := unix.MmapPtr(int(f.Fd()), 0, unsafe.Add(base, 8*at), 8*window, access, unix.MAP_SHARED|unix.MAP_FIXED)
		must(err)
	}
	buf := unsafe.Slice((*float64)(base), body+2)

	w := start(t)
	defer w.Close()
	want := [3]float64{1, 2, 3}
	if w.Rank() == 0 {
		copy(buf[body-1:], want[:])
		w.Wait([]Request{w.Isend(buf, 1, 0)})
	} else {
		w.Wait([]Request{w.Irecv(buf, 0, 0)})
	}
	expect(t, w, "the last numbers", [3]float64(buf[body-1:]), want)
}
