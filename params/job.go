// Package params reads, defaults, validates and writes the job file.
//
// A Job is plain data. One that Load or Parse returned is valid, and every
// key that applies to it has its value. Keys that do not apply (those of
// another theory or method) are zero. Values that are chosen at run time are
// Optional, or nil slices, until the run fills them in.
package params

// Job is one job file.
type Job struct {
	Seed     Optional[int64] // left out: drawn once and recorded
	Lattice  Lattice
	Theory   Theory
	Flow     Flow  // zero for a local method
	Train    Train // zero unless NeedsTraining
	Sample   Sample
	Measure  Measure
	Output   Output
	Parallel Parallel

	File  string   // the job file, as it was named to Load or Parse
	Notes []string // lines for the user, such as which sections are unused

	defaultChains bool // the file left sample.chains out
}

// NeedsTraining reports whether the job makes its own model. That includes
// TrainNone, which takes Lüscher's coefficients.
func (j *Job) NeedsTraining() bool { return j.Flow.Kind == Luscher }

// Optional is a value that the run chooses unless the job gives it.
type Optional[T any] struct {
	Value T
	Set   bool
}

// Some returns an Optional that holds v.
func Some[T any](v T) Optional[T] { return Optional[T]{Value: v, Set: true} }

// Or returns the value if it is set, and otherwise fallback.
func (o Optional[T]) Or(fallback T) T {
	if o.Set {
		return o.Value
	}
	return fallback
}

// Lattice is the [lattice] section.
type Lattice struct {
	Size []int // 2 to 4 extents, time last
}

// Dim returns the number of dimensions.
func (l Lattice) Dim() int { return len(l.Size) }

// Volume returns the number of sites.
func (l Lattice) Volume() int {
	volume := 1
	for _, extent := range l.Size {
		volume *= extent
	}
	return volume
}

// Theory is the [theory] section.
type Theory struct {
	Kind TheoryKind

	Group  Group // Gauge
	Beta   float64
	Action Action

	M2     float64 // Phi4
	Lambda float64
}

// Flow is the [flow] section. With Sample.Model, the model supplies the rest
// and only Integrator and Steps are set. With NoFlow only Kind is.
type Flow struct {
	Kind       FlowKind
	Order      int // the terms of Lüscher's expansion up to t^Order
	Time       TimeBasis
	TimeTerms  int
	Integrator Integrator
	Steps      Optional[int] // left out: chosen from the integration error
}

// Train is the [train] section.
type Train struct {
	Method     TrainMethod
	Minutes    float64       // an upper limit
	Size       []int         // the training lattice; nil: chosen
	Batch      Optional[int] // lattices per time node
	Iterations Optional[int]
}

// Sample is the [sample] section.
type Sample struct {
	Method     Method
	Count      int           // steps kept, over all chains
	Model      string        // MethodFlow: the absolute path of a model; "" to train
	Chains     int           // 1 for a flow; at most Count
	Thermalize Optional[int] // steps discarded per chain

	Start     Start  // local methods
	StartFile string // the absolute path, with StartFromFile

	Overrelax int // Heatbath: overrelaxation sweeps per step

	Trajectory   float64 // HMC
	MDSteps      Optional[int]
	MDIntegrator MDIntegrator

	StepSize Optional[float64] // Metropolis: the width of a proposal
}

// Measure is the [measure] section. It is zero for φ⁴.
type Measure struct {
	WilsonLoops []Loop

	FlowTime float64 // where the Wilson flow ends; 0 with FlowAuto or no flow
	FlowAuto bool    // flow until past t0 and w0
	FlowStep float64
	Every    int // steps between Wilson flows
}

// WilsonFlow reports whether the job measures along the Wilson flow.
func (m Measure) WilsonFlow() bool { return m.FlowAuto || m.FlowTime > 0 }

// Loop is an R×T Wilson loop. Both sides are shorter than every extent of the
// lattice, so it fits in every plane and either way round.
type Loop struct{ R, T int }

// Output is the [output] section.
type Output struct {
	Dir               string
	Configs           Format
	Compress          bool // this and the next two are zero with NoConfigs
	Precision         int  // 64 or 32
	Every             int  // steps between saved configurations
	CheckpointSeconds float64
}

// Parallel is the [parallel] section.
type Parallel struct {
	Grid   []int // ranks along each axis; nil: chosen
	Device Device
}
