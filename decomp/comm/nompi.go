//go:build !mpi

package comm

func library() string { return "" }

func (*World) connect(l launch) (Comm, error) {
	if l.first {
		return Self(), nil
	}
	return nil, l.refuse("it was built without MPI: run it without a launcher, or rebuild with mpicc on the PATH (make)")
}
