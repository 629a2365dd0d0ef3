// The CUDA built-ins that the kernels use, for a host compiler.
#include <stdio.h>
#include <stdlib.h>

#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads, blocks)
#define fma __builtin_fma
#define sqrt __builtin_sqrt
#define fabs __builtin_fabs
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __longlong_as_double(w) __builtin_bit_cast(double, (long long)(w))

static thread_local struct { unsigned x; } blockIdx, threadIdx;

static void atomicAdd(unsigned long long *sum, unsigned long long x) { *sum += x; }

// Threads run one after the other, from the last. So when a lane shuffles down, the lanes above it have
// already recorded what they offer. A lane that left early, which is undefined on a GPU, ends the test.
static thread_local struct { int count; double values[1 << 14]; } offers[32];

static double __shfl_down_sync(unsigned, double x, unsigned distance) {
	unsigned lane = threadIdx.x % 32;
	int turn = offers[lane].count++;
	if (turn >= 1 << 14 || (lane < 31 && offers[lane + 1].count <= turn)) {
		fprintf(stderr, "too many shuffles, or one without the whole warp\n");
		abort();
	}
	offers[lane].values[turn] = x;
	return lane + distance < 32 ? offers[lane + distance].values[turn] : x;
}

template <class Argument> static void launch(void (*kernel)(Argument), unsigned blocks, unsigned threads, const void *argument) {
	for (blockIdx.x = blocks; blockIdx.x-- > 0;)
		for (threadIdx.x = threads; threadIdx.x-- > 0;) {
			offers[threadIdx.x % 32].count = 0;
			kernel(*(const Argument *)argument);
		}
}

#define LAUNCHER(name, kernel) \
	extern "C" void name(unsigned blocks, unsigned threads, const void *argument) { launch(kernel, blocks, threads, argument); }
