package comm

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// conform checks the contract of Comm. Every rank calls it, whatever the
// transport. Failures do not stop a rank, or the others would hang.
func conform(t *testing.T, c Comm) {
	for _, check := range []func(*testing.T, Comm){
		checkRing, checkOrderAndTags, checkPendingReceive, checkSum, checkAllgather,
		checkBroadcast, checkSplitting, checkAgree, checkHelpers,
	} {
		check(t, c)
		c.Barrier()
	}
}

func expect[T comparable](t *testing.T, c Comm, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("rank %d of %d: %s: got %v, want %v", c.Rank(), c.Size(), what, got, want)
	}
}

// offHeap returns n zeros outside the Go heap.
func offHeap(t testing.TB, n int) []float64 {
	b, err := unix.Mmap(-1, 0, 8*n+8, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(b) })
	return unsafe.Slice((*float64)(unsafe.Pointer(&b[0])), n)
}

func neighbours(c Comm) (down, up int) {
	return (c.Rank() + c.Size() - 1) % c.Size(), (c.Rank() + 1) % c.Size()
}

// checkRing passes messages on both sides of MPI's eager limit, and completes
// them by Wait and by Test alone.
func checkRing(t *testing.T, c Comm) {
	down, up := neighbours(c)
	for _, n := range []int{0, 1, 1000, 2000, 100_003} {
		for _, poll := range []bool{false, true} {
			out, in := offHeap(t, n), offHeap(t, n+1)
			for i := range out {
				out[i] = float64(c.Rank()*n + i + 1)
			}
			in[n] = -1
			rs := []Request{c.Isend(out, up, maxTag), {}, c.Irecv(in[:n], down, maxTag)}
			if poll {
				for !c.Test(rs) {
					runtime.Gosched()
				}
			} else {
				c.Wait(rs)
			}
			expect(t, c, "requests are zeroed", slices.Equal(rs, make([]Request, 3)), true)
			expect(t, c, "Test of complete requests", c.Test(rs), true)
			c.Wait(nil)
			wrong := 0
			for i, x := range in[:n] {
				if x != float64(down*n+i+1) {
					wrong++
				}
			}
			expect(t, c, fmt.Sprint("wrong numbers among ", n), wrong, 0)
			expect(t, c, "the number after the buffer", in[n], -1)
		}
	}
}

func checkOrderAndTags(t *testing.T, c Comm) {
	down, up := neighbours(c)
	out, in := offHeap(t, 3), offHeap(t, 3)
	copy(out, []float64{1, 2, 3})
	c.Wait([]Request{
		c.Isend(out[0:1], up, 5), c.Isend(out[1:2], up, 5), c.Isend(out[2:3], up, 0),
		c.Irecv(in[0:1], down, 0), c.Irecv(in[1:2], down, 5), c.Irecv(in[2:3], down, 5),
	})
	expect(t, c, "messages by tag, then in order", [3]float64(in), [3]float64{3, 1, 2})
}

// checkPendingReceive tests a list of which only a part can be complete.
func checkPendingReceive(t *testing.T, c Comm) {
	down, up := neighbours(c)
	out, in := offHeap(t, 1), offHeap(t, 2)
	out[0] = 7
	rs := []Request{c.Irecv(in[:1], down, 1), c.Irecv(in[1:], down, 2)}
	c.Wait([]Request{c.Isend(out, up, 1)})
	c.Barrier()
	expect(t, c, "Test before the send", c.Test(rs), false)
	c.Barrier()
	c.Wait(append(rs, c.Isend(out, up, 2)))
	expect(t, c, "both messages", [2]float64(in), [2]float64{7, 7})
}

func checkSum(t *testing.T, c Comm) {
	c.SumInt64(nil)
	const big = 1<<58 + 1 // no float64 holds it
	n := int64(c.Size())
	got, want := make([]int64, 2500), make([]int64, 2500)
	for i := range got {
		got[i] = big - int64(i*c.Rank())
		want[i] = n*big - int64(i)*n*(n-1)/2
	}
	c.SumInt64(got)
	expect(t, c, "sums are right", slices.Equal(got, want), true)
}

// payload is empty for rank 0, and longer for each rank after it.
func payload(rank, scale int) []byte {
	b := make([]byte, rank*scale)
	for i := range b {
		b[i] = byte((i + rank) % 251)
	}
	return b
}

func checkAllgather(t *testing.T, c Comm) {
	for _, scale := range []int{0, 3, 40_001} {
		mine := payload(c.Rank(), scale)
		all := c.Allgather(mine)
		clear(mine)
		expect(t, c, "parts", len(all), c.Size())
		for rank, b := range all {
			expect(t, c, fmt.Sprint("part ", rank, " is right"), bytes.Equal(b, payload(rank, scale)), true)
			clear(b[:cap(b)]) // reaches no other part and no other rank
		}
	}
}

func checkBroadcast(t *testing.T, c Comm) {
	for root := range c.Size() {
		mine := payload(c.Rank(), 40_001)
		got := c.Broadcast(mine, root)
		clear(mine)
		expect(t, c, fmt.Sprint("broadcast from ", root, " is right"), bytes.Equal(got, payload(root, 40_001)), true)
		clear(got)
	}
}

func checkSplitting(t *testing.T, c Comm) {
	var want []byte // the ranks of this parity, highest first
	for rank := c.Size() - 1; rank >= 0; rank-- {
		if rank%2 == c.Rank()%2 {
			want = append(want, byte(rank))
		}
	}
	half := c.Split(c.Rank()%2, -c.Rank())
	defer half.Free()
	expect(t, c, "size of the half", half.Size(), len(want))
	expect(t, c, "rank in the half", half.Rank(), bytes.IndexByte(want, byte(c.Rank())))
	expect(t, c, "members", string(slices.Concat(half.Allgather([]byte{byte(c.Rank())})...)), string(want))
	checkOrderAndTags(t, half)

	same := c.Split(0, 0)
	defer same.Free()
	expect(t, c, "rank after a tie of keys", same.Rank(), c.Rank())
	down, up := neighbours(c)
	out, in := offHeap(t, 2), offHeap(t, 2)
	copy(out, []float64{1, 2})
	c.Wait([]Request{
		c.Isend(out[:1], up, 0), same.Isend(out[1:], up, 0),
		same.Irecv(in[:1], down, 0), c.Irecv(in[1:], down, 0),
	})
	expect(t, c, "messages stay in their communicator", [2]float64(in), [2]float64{2, 1})
}

// exitStatus is -1 for an error that has none.
func exitStatus(err error) int {
	var s interface{ ExitStatus() int }
	if errors.As(err, &s) {
		return s.ExitStatus()
	}
	return -1
}

func checkAgree(t *testing.T, c Comm) {
	expect(t, c, "Agree without an error", Agree(c, nil), nil)
	lowest := c.Size() / 2
	for _, first := range []error{
		errors.New("disk full"), errors.New(""), fmt.Errorf("job: %w", statusError{"stopped", 75}),
	} {
		var mine error
		if c.Rank() == lowest {
			mine = first
		} else if c.Rank() > lowest {
			mine = statusError{"a later rank", 3}
		}
		got := Agree(c, mine)
		expect(t, c, "message", fmt.Sprint(got), first.Error())
		expect(t, c, "exit status", exitStatus(got), exitStatus(first))
	}
}

func checkHelpers(t *testing.T, c Comm) {
	last := c.Size() - 1
	expect(t, c, "Any of none", Any(c, false), false)
	expect(t, c, "Any of one", Any(c, c.Rank() == last), true)
	expect(t, c, "Max", Max(c, float64(c.Rank()-10)), float64(last-10))
	x := 1.0
	if c.Rank() == last {
		x = math.NaN()
	}
	expect(t, c, "Max keeps NaN", math.IsNaN(Max(c, x)), true)
	numbers := func(rank int) []float64 { return slices.Repeat([]float64{math.Pi * float64(rank)}, rank) }
	for rank, v := range Gather(c, numbers(c.Rank())) {
		expect(t, c, fmt.Sprint("numbers of rank ", rank, " are right"), slices.Equal(v, numbers(rank)), true)
	}
}

func TestSelfConforms(t *testing.T) {
	for _, c := range []Comm{Self(), Self().Split(3, 1)} {
		expect(t, c, "rank and size", [2]int{c.Rank(), c.Size()}, [2]int{0, 1})
		for _, check := range []func(*testing.T, Comm){checkSum, checkAllgather, checkBroadcast, checkAgree, checkHelpers} {
			check(t, c)
		}
		mine := []byte{7}
		gathered, broadcast := c.Allgather(mine)[0], c.Broadcast(mine, 0)
		clear(mine)
		expect(t, c, "copies", [2]byte{gathered[0], broadcast[0]}, [2]byte{7, 7})
	}
}
