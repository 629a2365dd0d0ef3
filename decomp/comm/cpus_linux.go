package comm

import "golang.org/x/sys/unix"

// allowedCPUs lists the processors in this thread's affinity mask.
func allowedCPUs() []int {
	var mask unix.CPUSet
	if unix.SchedGetaffinity(0, &mask) != nil { // more processors than a CPUSet holds
		return allCPUs()
	}
	var cpus []int
	for cpu := 0; len(cpus) < mask.Count(); cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
