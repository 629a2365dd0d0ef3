// The part of the MPI binding that Go cannot express: macros, handles whose
// type differs between libraries, and signals. MPI's default error handler ends
// the run, so nothing here returns an error code.

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

// A handle is an MPI_Comm or an MPI_Request: a pointer in Open MPI, an int in
// MPICH, and in neither ever 0.
typedef uintptr_t lf_handle;

// lf_init returns the world, or 0 if the library cannot live with threads.
lf_handle lf_init(void);
void lf_finalize(void);
void lf_abort(int status);

int lf_rank(lf_handle comm);
int lf_size(lf_handle comm);
lf_handle lf_split(lf_handle comm, int color, int key);
lf_handle lf_split_node(lf_handle comm);
void lf_free(lf_handle comm);

// No count above max_count is passed to MPI.
lf_handle lf_isend(lf_handle comm, const double *buf, size_t n, int max_count, int to, int tag);
lf_handle lf_irecv(lf_handle comm, double *buf, size_t n, int max_count, int from, int tag);
int lf_test(const lf_handle *requests, int n);
void lf_wait(const lf_handle *requests, int n);

void lf_barrier(lf_handle comm);
void lf_sum(lf_handle comm, int64_t *v, int n);
void lf_broadcast(lf_handle comm, unsigned char *b, int n, int root);
// Each rank's own part is already at its offset in all.
void lf_allgather(lf_handle comm, unsigned char *all, const int *counts, const int *offsets);
