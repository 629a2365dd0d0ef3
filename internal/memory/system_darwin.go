package memory

import (
	"math"

	"golang.org/x/sys/unix"
)

func preferHugePages([]byte) {}

// Limit returns the bytes that this machine's processes may use together.
func Limit() float64 {
	bytes, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.Inf(1)
	}
	return float64(bytes)
}
