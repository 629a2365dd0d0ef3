package sampler

import (
	"latflow/action"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/archive"
)

// A Method is a job's way to draw its ensemble. All but Workload, Held and Pace are collective.
type Method interface {
	// Workload is the lattices that the sampler works on.
	Workload() action.Workload
	// Held is the most configurations that the sampler's state holds. With none, it can go back to any state that it has marshalled.
	Held() int
	// Admit refuses a job whose input files do not fit. It writes nothing.
	Admit(Inputs) error
	// Calibrate fills in what the job leaves to short runs of their own, and records that in the checkpoint.
	Calibrate(Host, *runfolder.Checkpoint) error
	// Bind sets up the sampler on a team for the Workload. That works before training and calibration too, to size the job.
	Bind(*action.Team) Sampler
	// Pace says how the sampler makes its rows, once the job holds its Warmup.
	Pace() measure.Pace
}

// Progress is told how a run is going. It is called on every rank.
type Progress interface {
	// Note gives the user a line.
	Note(format string, args ...any)
	// Stage begins a part of the run, of which done of total units are already behind it. The total may be 0 if it is unknown.
	Stage(name string, done, total int)
	// Advance says how many units are done.
	Advance(done int)
}

// ErrStopped means that a run has stopped early, and that the same command resumes it.
var ErrStopped error = stopped{}

type stopped struct{}

func (stopped) Error() string   { return "stopped early; run the same command again to resume" }
func (stopped) ExitStatus() int { return 75 }

// Inputs are what a Method may use to check its files.
type Inputs struct {
	Progress
	Reader *archive.Reader
	// Folder has not been locked. Saved is its checkpoint, or nil.
	Folder *runfolder.Folder
	Saved  *runfolder.Checkpoint
	// Stop is collective, and says whether to give up with ErrStopped.
	Stop func() bool
}

// A Host gives the work ahead of sampling its lattices, and tells it when to stop.
type Host interface {
	Progress
	// Team is collective.
	Team(action.Workload) (*action.Team, error)
	// Fits refuses a key of the job if a rank has no room for so many bytes.
	Fits(key string, bytes float64) error
	// Halted tells any goroutine of this rank whether to give up its piece of work. MayGoOn then fails.
	Halted() bool
	// MayGoOn ends a piece of work, with ErrStopped if the run is to stop. Collective.
	MayGoOn() error
}
