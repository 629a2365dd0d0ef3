// Package memory keeps large arrays outside the Go heap. They are then aligned,
// MPI may hold on to them, and the collector does not double them.
package memory

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Map returns length zeros, which take up memory only once they are written.
// Jobs check their size first, so like make, it panics if the system refuses.
func Map(length int) []float64 {
	if length == 0 {
		return nil
	}
	bytes, err := unix.Mmap(-1, 0, 8*length, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(fmt.Errorf("cannot get %s of memory: %w", Size(8*float64(length)), err))
	}
	preferHugePages(bytes)
	return unsafe.Slice((*float64)(unsafe.Pointer(&bytes[0])), length)
}

// Unmap releases what Map returned.
func Unmap(data []float64) {
	if len(data) > 0 {
		// This fails only for memory that Map did not return.
		_ = unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), 8*len(data)))
	}
}

// Grow returns the first length numbers of *data, which is nil or from Map. If
// that is too short, it is replaced by zeros.
func Grow(data *[]float64, length int) []float64 {
	if len(*data) < length {
		Unmap(*data)
		*data = Map(length)
	}
	return (*data)[:length]
}

// Size writes a number of bytes in decimal units.
func Size(bytes float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB"}
	for bytes >= 999.5 && len(units) > 1 {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}
