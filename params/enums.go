package params

import "latflow/internal/fileformat"

// TheoryKind is theory.kind. Like every enumeration here, its value is its
// spelling in a job file.
type TheoryKind string

// The theories.
const (
	Gauge  TheoryKind = "gauge"
	Phi4   TheoryKind = "phi4"
	Matrix TheoryKind = "matrix" // one matrix, and no lattice
)

// Boundary is lattice.boundary: the condition in time. Space is periodic.
type Boundary string

// The boundaries.
const (
	Periodic Boundary = "periodic"
	Open     Boundary = "open"
)

// Action is theory.action.
type Action string

// The gauge actions.
const (
	Wilson   Action = "wilson"
	Symanzik Action = "symanzik"
	Iwasaki  Action = "iwasaki"
	DBW2     Action = "dbw2"
)

var actions = []Action{Wilson, Symanzik, Iwasaki, DBW2}

// C1 returns the weight c1 of the rectangles; the plaquettes have 1 - 8 c1.
func (a Action) C1() float64 {
	switch a {
	case Symanzik:
		return -1.0 / 12
	case Iwasaki:
		return -0.331
	case DBW2:
		return -1.4067
	default:
		return 0
	}
}

// FlowKind is flow.kind.
type FlowKind string

// The flows.
const (
	Luscher  FlowKind = "luscher"
	Coupling FlowKind = "coupling"
	NoFlow   FlowKind = "none" // the base alone: the Haar measure, or the [prior]
)

// TimeBasis is flow.time.
type TimeBasis string

// The functions of flow time that a coefficient is expanded in.
const (
	Legendre TimeBasis = "legendre" // P_k(2t - 1)
	Spline   TimeBasis = "spline"
)

// Integrator is flow.integrator.
type Integrator string

// The integrators of a flow.
const (
	RK4 Integrator = "rk4"
	RK3 Integrator = "rk3"
	CG3 Integrator = "cg3"
	RK2 Integrator = "rk2"
	// Euler moves one colour of links at a time. It needs a [prior].
	Euler Integrator = "euler"
)

// TrainMethod is train.method.
type TrainMethod string

// The ways to train.
const (
	TrainAuto    TrainMethod = "auto"
	LeastSquares TrainMethod = "least-squares"
	GaussNewton  TrainMethod = "gauss-newton"
	Adam         TrainMethod = "adam"
	TrainNone    TrainMethod = "none" // Lüscher's own coefficients
)

// Method is sample.method.
type Method string

// The samplers.
const (
	MethodFlow Method = "flow"
	HMC        Method = "hmc"
	Heatbath   Method = "heatbath"
	Metropolis Method = "metropolis"
)

// Local reports whether the method updates a configuration, not draws one.
func (m Method) Local() bool { return m == HMC || m == Heatbath || m == Metropolis }

// Start is sample.start.
type Start string

// The first configuration of a chain.
const (
	Cold          Start = "cold"
	Hot           Start = "hot"
	StartFromFile Start = "file" // the job file holds the path instead
)

// MDIntegrator is sample.md_integrator.
type MDIntegrator string

// The integrators of HMC.
const (
	Leapfrog MDIntegrator = "leapfrog"
	OMF2     MDIntegrator = "omf2"
	OMF4     MDIntegrator = "omf4"
)

// Format is output.configs: the format of a configuration's file.
type Format = fileformat.Format

// NoConfigs is the output.configs that saves nothing.
const NoConfigs Format = "none"

// Device is parallel.device.
type Device string

// The devices.
const (
	CPU  Device = "cpu"
	CUDA Device = "cuda"
)
