package comm_test

import (
	"fmt"
	"runtime"
	"testing"
	"testing/fstest"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
)

func TestAffinityShare(t *testing.T) {
	six := []int{0, 1, 2, 3, 4, 5}
	for _, tc := range []struct {
		name  string
		masks [][]int
		want  []int
	}{
		{"alone", [][]int{six}, []int{6}},
		{"unbound", [][]int{six, six, six}, []int{2, 2, 2}},
		{"bound to cores", [][]int{{0}, {70}}, []int{1, 1}},
		{"bound to sockets", [][]int{six, {6, 7, 8, 9}, six}, []int{3, 4, 3}},
		{"oversubscribed", [][]int{{0, 1}, {0, 1}, {0, 1}}, []int{0, 0, 0}},
	} {
		err := commtest.Local(len(tc.masks), func(c comm.Comm) error {
			comm.ExpectInt(t, c, tc.name, comm.AffinityShare(c, tc.masks[c.Rank()]), tc.want[c.Rank()])
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}

// A quota shows as a GOMAXPROCS below the number of processors.
func TestDefaultThreadsRespectQuota(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	quota := max(1, runtime.NumCPU()-1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(quota))
	for ranks := 1; ranks <= 3; ranks++ {
		err := commtest.Local(ranks, func(c comm.Comm) error {
			comm.ExpectInt(t, c, "threads", comm.DefaultThreads(c, comm.AllCPUs()), max(1, quota/ranks))
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestConfinedToCore(t *testing.T) {
	machine := func(siblings ...string) fstest.MapFS {
		sys := fstest.MapFS{}
		for cpu, list := range siblings {
			sys[fmt.Sprintf("cpu%d/topology/thread_siblings_list", cpu)] = &fstest.MapFile{Data: []byte(list)}
		}
		return sys
	}
	twoCores := machine("0,2", "1,3", "0,2", "1,3")
	for i, tc := range []struct {
		sys  fstest.MapFS
		cpus []int
		want bool
	}{
		{twoCores, []int{1}, true},
		{twoCores, []int{0, 2}, true},
		{twoCores, []int{0, 1}, false},
		{machine("0-1", "0-1"), []int{0, 1}, false},
		{machine(), []int{0}, false},
	} {
		if got := comm.ConfinedToCore(tc.sys, tc.cpus); got != tc.want {
			t.Errorf("case %d: got %t", i, got)
		}
	}
}
