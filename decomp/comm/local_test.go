package comm_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
)

func TestLocalConforms(t *testing.T) {
	for n := 1; n <= 5; n++ {
		if err := commtest.Local(n, func(c comm.Comm) error { comm.Conform(t, c); return nil }); err != nil {
			t.Errorf("%d ranks: %v", n, err)
		}
	}
}

// Where MPI would hang or lose data, Local returns the cause.
func TestLocalReportsFaults(t *testing.T) {
	one := make([]float64, 1)
	barrier := func(c comm.Comm) error { c.Barrier(); return nil }
	receive := func(c comm.Comm) error { c.Wait([]comm.Request{c.Irecv(make([]float64, 2), 0, 0)}); return nil }
	poll := func(c comm.Comm) error {
		for rs := []comm.Request{c.Irecv(one, 0, 0)}; ; {
			c.Test(rs)
		}
	}
	send := func(c comm.Comm) error { c.Wait([]comm.Request{c.Isend(one, 1-c.Rank(), 0)}); return nil }
	for _, tc := range []struct {
		want  string
		ranks [2]func(comm.Comm) error
	}{
		{"disk full", [2]func(comm.Comm) error{barrier, func(comm.Comm) error { return errors.New("disk full") }}},
		{"deadlock", [2]func(comm.Comm) error{func(comm.Comm) error { return nil }, barrier}},
		{"deadlock", [2]func(comm.Comm) error{send, send}},
		{"rank 0: panic: bug", [2]func(comm.Comm) error{func(comm.Comm) error { panic("bug") }, poll}},
		{"aborted with status 7", [2]func(comm.Comm) error{func(c comm.Comm) error { c.Abort(7); return nil }, receive}},
		{"while another calls", [2]func(comm.Comm) error{barrier, func(c comm.Comm) error { comm.Any(c, true); return nil }}},
		{"sends 1 numbers with tag 0, but rank 1 expects 2", [2]func(comm.Comm) error{send, receive}},
		{"out of range", [2]func(comm.Comm) error{barrier, func(c comm.Comm) error { c.Isend(one, 0, comm.MaxTag+1); return nil }}},
		{"out of range", [2]func(comm.Comm) error{barrier, func(c comm.Comm) error { c.Split(-1, 0); return nil }}},
	} {
		err := commtest.Local(2, func(c comm.Comm) error { return tc.ranks[c.Rank()](c) })
		if !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
}
