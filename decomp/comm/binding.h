// The part of the MPI binding that Go cannot express: macros, handles whose
// type differs between libraries, and signals. MPI's default error handler ends
// the run, so nothing here returns an error code.

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

// A handle is an MPI_Comm or an MPI_Request: a pointer in Open MPI, an int in
// MPICH, and in neither ever 0.
typedef uintptr_t lf_handle;

enum { standard_signals = 32 };

typedef struct {
	struct sigaction actions[standard_signals];
	sigset_t mask;
} signal_state;

// MPI_Init and MPI_Finalize change signal handlers: MPICH takes SIGUSR1, UCX
// takes SIGSEGV. Go needs its own, which run on an alternate stack.
//
// Go's preemption and profiling signals and the checkpoint signal are held back
// meanwhile. So they interrupt none of the system calls of the start-up, and
// never reach the library's threads, which inherit the mask.
static void save_signals(signal_state *s) {
	sigset_t held;
	sigemptyset(&held);
	sigaddset(&held, SIGURG);
	sigaddset(&held, SIGPROF);
	sigaddset(&held, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &held, &s->mask);
	for (int sig = 1; sig < standard_signals; sig++)
		sigaction(sig, NULL, &s->actions[sig]);
}

static void restore_signals(const signal_state *s) {
	for (int sig = 1; sig < standard_signals; sig++)
		if (sig != SIGKILL && sig != SIGSTOP)
			sigaction(sig, &s->actions[sig], NULL);
	pthread_sigmask(SIG_SETMASK, &s->mask, NULL);
}

// lf_init returns the world, or 0 if the library cannot live with threads.
static lf_handle lf_init(void) {
	signal_state s;
	int provided;
	save_signals(&s);
	MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
	restore_signals(&s);
	return provided >= MPI_THREAD_FUNNELED ? (lf_handle)MPI_COMM_WORLD : 0;
}

static void lf_finalize(void) {
	signal_state s;
	save_signals(&s);
	MPI_Finalize();
	restore_signals(&s);
}

static void lf_abort(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

static int lf_rank(lf_handle comm) {
	int rank;
	MPI_Comm_rank((MPI_Comm)comm, &rank);
	return rank;
}

static int lf_size(lf_handle comm) {
	int size;
	MPI_Comm_size((MPI_Comm)comm, &size);
	return size;
}

static lf_handle lf_split(lf_handle comm, int color, int key) {
	MPI_Comm part;
	MPI_Comm_split((MPI_Comm)comm, color, key, &part);
	return (lf_handle)part;
}

static lf_handle lf_split_node(lf_handle comm) {
	MPI_Comm node;
	MPI_Comm_split_type((MPI_Comm)comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	return (lf_handle)node;
}

static void lf_free(lf_handle comm) {
	MPI_Comm c = (MPI_Comm)comm;
	MPI_Comm_free(&c);
}

// MPI counts are ints, so a longer message is one item of a derived type: whole
// chunks and a remainder. The type may be freed while the message is in flight.
typedef struct {
	int count;
	MPI_Datatype type;
} message;

static message describe(size_t n, int max_count) {
	if (n <= (size_t)max_count)
		return (message){(int)n, MPI_DOUBLE};
	int counts[2] = {(int)(n / max_count), (int)(n % max_count)};
	MPI_Aint offsets[2] = {0, (MPI_Aint)((n - counts[1]) * sizeof(double))};
	MPI_Datatype types[2] = {MPI_DATATYPE_NULL, MPI_DOUBLE}, whole;
	MPI_Type_contiguous(max_count, MPI_DOUBLE, &types[0]);
	MPI_Type_create_struct(2, counts, offsets, types, &whole);
	MPI_Type_commit(&whole);
	MPI_Type_free(&types[0]);
	return (message){1, whole};
}

static void release(message m) {
	if (m.type != MPI_DOUBLE)
		MPI_Type_free(&m.type);
}

// No count above max_count is passed to MPI.
static lf_handle lf_isend(lf_handle comm, const double *buf, size_t n, int max_count, int to, int tag) {
	MPI_Request r;
	message m = describe(n, max_count);
	MPI_Isend(buf, m.count, m.type, to, tag, (MPI_Comm)comm, &r);
	release(m);
	return (lf_handle)r;
}

static lf_handle lf_irecv(lf_handle comm, double *buf, size_t n, int max_count, int from, int tag) {
	MPI_Request r;
	message m = describe(n, max_count);
	MPI_Irecv(buf, m.count, m.type, from, tag, (MPI_Comm)comm, &r);
	release(m);
	return (lf_handle)r;
}

// MPI_Testall changes no request unless all are complete, so copies will do.
static int lf_test(const lf_handle *requests, int n) {
	MPI_Request rs[n];
	MPI_Status statuses[n];
	int done;
	for (int i = 0; i < n; i++)
		rs[i] = (MPI_Request)requests[i];
	MPI_Testall(n, rs, &done, statuses);
	return done;
}

// MPICH's blocking calls spin for whole time slices, which stalls ranks that
// share a core. So waiting is done here, and yields once it is no longer brief.
static void lf_wait(const lf_handle *requests, int n) {
	for (int spins = 0; !lf_test(requests, n);) {
		if (spins < 100)
			spins++;
		else
			sched_yield();
	}
}

static void finish(MPI_Request r) { lf_wait(&(lf_handle){(lf_handle)r}, 1); }

static void lf_barrier(lf_handle comm) {
	MPI_Request r;
	MPI_Ibarrier((MPI_Comm)comm, &r);
	finish(r);
}

static void lf_sum(lf_handle comm, int64_t *v, int n) {
	MPI_Request r;
	MPI_Iallreduce(MPI_IN_PLACE, v, n, MPI_INT64_T, MPI_SUM, (MPI_Comm)comm, &r);
	finish(r);
}

static void lf_broadcast(lf_handle comm, unsigned char *b, int n, int root) {
	MPI_Request r;
	MPI_Ibcast(b, n, MPI_BYTE, root, (MPI_Comm)comm, &r);
	finish(r);
}

// Each rank's own part is already at its offset in all.
static void lf_allgather(lf_handle comm, unsigned char *all, const int *counts, const int *offsets) {
	MPI_Request r;
	MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts, offsets, MPI_BYTE, (MPI_Comm)comm, &r);
	finish(r);
}
