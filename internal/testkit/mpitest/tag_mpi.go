//go:build mpi

package mpitest

const builtWithMPI = true
