package comm

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
)

// meeting is one collective call in the twin.
type meeting struct {
	call    string // with the arguments on which the ranks must agree
	parts   []any  // by rank
	arrived int
}

// meet returns every rank's part, once all have made the same call. The parts
// are shared and must not be changed.
func meet[T any](c *twin, call string, part T) []T {
	c.Lock()
	defer c.Unlock()
	if c.meeting == nil {
		c.meeting = &meeting{call: call, parts: make([]any, c.size)}
	}
	m := c.meeting
	if m.call != call {
		panic(fmt.Sprintf("comm: rank %d calls %s while another calls %s", c.rank, call, m.call))
	}
	m.parts[c.rank] = part
	m.arrived++
	if m.arrived == c.size {
		c.meeting = nil
		c.notify()
	}
	c.await(func() bool { return m.arrived == c.size })
	parts := make([]T, c.size)
	for rank, p := range m.parts {
		parts[rank] = p.(T)
	}
	return parts
}

func (c *twin) Barrier() { meet(c, "Barrier", struct{}{}) }

func (c *twin) SumInt64(v []int64) {
	if c.size == 1 {
		return
	}
	parts := meet(c, fmt.Sprintf("SumInt64 of length %d", len(v)), slices.Clone(v))
	clear(v)
	for _, part := range parts {
		for i, x := range part {
			v[i] += x
		}
	}
}

func (c *twin) Allgather(b []byte) [][]byte {
	parts := meet(c, "Allgather", bytes.Clone(b))
	for rank, part := range parts {
		parts[rank] = append([]byte{}, part...)
	}
	return parts
}

func (c *twin) Broadcast(b []byte, root int) []byte {
	checkPeer(c, root, 0)
	parts := meet(c, fmt.Sprintf("Broadcast from rank %d", root), bytes.Clone(b))
	return append([]byte{}, parts[root]...)
}

func (c *twin) Split(color, key int) Comm {
	checkSplit(color, key)
	type member struct{ color, key, rank int }
	me := member{color, key, c.rank}
	members := slices.DeleteFunc(meet(c, "Split", me), func(m member) bool { return m.color != color })
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.key, b.key) })
	// Every rank offers a group; the members adopt that of their first.
	offers := meet(c, "Split", newGroup(c.machine, len(members)))
	return &twin{group: offers[members[0].rank], rank: slices.Index(members, me), alone: c.alone}
}

// checkSplit refuses what MPI_Comm_split cannot take.
func checkSplit(color, key int) {
	if color < 0 || color > math.MaxInt32 || key < math.MinInt32 || key > math.MaxInt32 {
		panic(fmt.Sprintf("comm: color %d or key %d is out of range", color, key))
	}
}
