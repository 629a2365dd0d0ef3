package comm

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
)

// defaultThreads divides a node's processors among its ranks. Collective over
// node.
func defaultThreads(node Comm, cpus []int) int {
	threads := affinityShare(node, cpus)
	// Go lowers GOMAXPROCS to a cgroup's CPU quota, which all the ranks of a
	// container draw on. The variable of that name is a limit per process.
	limit := runtime.GOMAXPROCS(0)
	if limit < runtime.NumCPU() && os.Getenv("GOMAXPROCS") == "" {
		limit /= node.Size()
	}
	return max(1, min(threads, limit))
}

// affinityShare counts this rank's processors, each as 1/n if n ranks may run
// on it, and rounds down. Collective over node.
func affinityShare(node Comm, cpus []int) int {
	users := make([]int64, 1+int(Max(node, float64(slices.Max(cpus)))))
	for _, cpu := range cpus {
		users[cpu] = 1
	}
	node.SumInt64(users)
	share := 1e-9 // lifts 6 × (1/3) over its rounding error
	for _, cpu := range cpus {
		share += 1 / float64(users[cpu])
	}
	return int(share)
}

// confinedToCore reports whether cpus are hardware threads of one core, on a
// machine that has others. sys is Linux's /sys/devices/system/cpu.
func confinedToCore(sys fs.FS, cpus []int) bool {
	const siblings = "cpu%v/topology/thread_siblings_list"
	core := func(path string) string {
		b, _ := fs.ReadFile(sys, path) // without a topology, all cores look alike
		return string(b)
	}
	mine := core(fmt.Sprintf(siblings, cpus[0]))
	for _, cpu := range cpus[1:] {
		if core(fmt.Sprintf(siblings, cpu)) != mine {
			return false
		}
	}
	all, _ := fs.Glob(sys, fmt.Sprintf(siblings, "*")) // the pattern is valid
	return slices.ContainsFunc(all, func(path string) bool { return core(path) != mine })
}

// allCPUs stands in for an affinity mask where there is none to read.
func allCPUs() []int {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}
