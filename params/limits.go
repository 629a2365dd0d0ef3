package params

// The limits of a job. Anything beyond them is refused.
const (
	MaxFileSize = 1 << 20   // bytes of a job file
	MaxVolume   = 1 << 32   // sites
	MaxCount    = 1<<31 - 1 // sample.count, and other numbers of steps
	MaxN        = 32        // of SU(N) and U(N)
	MaxOrder    = 4         // flow.order

	MaxCoupling    = 1e6     // beta, lambda and |m2|
	MaxTimeTerms   = 16      // flow.time_terms
	MaxSteps       = 100_000 // flow.steps, sample.md_steps and steps of one Wilson flow
	MaxBatch       = 1 << 20 // train.batch
	MaxChains      = 4096    // sample.chains
	MaxOverrelax   = 1000    // sample.overrelax
	MaxLength      = 1000    // sample.trajectory, sample.step_size and measure.flow_time
	MaxFlowStep    = 0.1     // measure.flow_step; the integrator is unstable not far above
	MaxWilsonLoops = 1024    // entries of measure.wilson_loops
)
