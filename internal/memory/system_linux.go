package memory

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func preferHugePages(bytes []byte) {
	_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) // only advice
}

// Limit returns the bytes that this node's processes may use together: its memory, or
// less if a control group says so, as under Slurm and in containers.
func Limit() float64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // fails only on a bad address
	limit := float64(info.Totalram) * float64(info.Unit)
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it there is no further limit
	for line := range strings.Lines(string(groups)) {
		// See cgroups(7): "id:controllers:path", with no controllers in version 2.
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		root, file := "/sys/fs/cgroup", "memory.max"
		switch {
		case len(parts) == 3 && parts[1] == "memory":
			root, file = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
		case len(parts) != 3 || parts[1] != "":
			continue
		}
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			text, _ := os.ReadFile(path.Join(root, group, file))
			if bytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err == nil {
				limit = min(limit, bytes)
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}
