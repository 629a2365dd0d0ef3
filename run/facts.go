package run

import (
	"cmp"

	"latflow/decomp/comm"
	"latflow/internal/phrase"
	"latflow/io/runfolder"
	"latflow/measure/analysis"
	"latflow/measure/exact"
	"latflow/params"
)

// recordFacts notes what the analysis must know of the job and the machine.
func (s *session) recordFacts() {
	facts, job := &s.saved.Facts, s.job
	if s.saved.complete(job.Sample.Count) {
		return // nothing is left to do, so the run stays as it was
	}
	facts.CoreSeconds.Sample = facts.Cost().Sample
	if facts.Ranks, facts.Threads = s.World.Size(), s.Threads; s.root() {
		describeJob(facts, job)
	}
}

func describeJob(facts *runfolder.Facts, job *params.Job) {
	facts.Method, facts.Theory, facts.Size = string(job.Sample.Method), theoryName(job.Theory), job.Lattice.Size
	if facts.FlowAuto = job.Measure.FlowAuto; job.Theory.Kind != params.Phi4 {
		facts.Group, facts.Beta = job.Theory.Group.String(), job.Theory.Beta
	}
	if facts.Exact == nil {
		// A theory without exact answers is no error.
		if answers, err := exact.ForJob(job); err == nil {
			facts.Exact, facts.ExactLogZ = answers.Values, &answers.LogZ
		}
	}
}

// recordCores rescales the times of earlier attempts, so that seconds times cores stays the cost of the run.
func (s *session) recordCores(cores int) {
	facts := &s.saved.Facts
	if s.saved.complete(s.job.Sample.Count) {
		return
	}
	if cores = cmp.Or(cores, s.cores()); facts.Cores > 0 {
		for _, seconds := range []*float64{&facts.Seconds.Thermalize, &facts.Seconds.Sample, &facts.Seconds.Measure, &facts.Seconds.IO} {
			*seconds *= float64(facts.Cores) / float64(cores)
		}
	}
	facts.Cores = cores
}

// finished finds a run that has ended with at least the job's count, and whose folder need not be touched.
// Its checkpoint may be gone. Collective.
func (s *session) finished() (done bool, summary *analysis.Summary, err error) {
	if !s.Sample {
		return false, nil, nil
	}
	if s.root() {
		// If either file is at fault, the attempt deals with it.
		summary, _ = ReadSummary(s.folder.dir)
		saved, _ := readCheckpoint(comm.Self(), s.folder.path(checkpointFile))
		// A checkpoint may be an older one, or gone. Then the tables must still be whole.
		if done = summary != nil && summary.Drawn() >= s.job.Sample.Count && !summary.AwaitsStartCheck() && !isRedrawing(s.folder.dir); done && saved != nil {
			done = saved.Rows < summary.Drawn() || saved.Rows == summary.Drawn() && saved.complete(0)
		}
		if done {
			s.Progress.Note("%s holds the finished run, of %s; a larger sample.count extends it", s.folder.dir, phrase.Count(summary.Drawn(), "step"))
		}
	}
	if !comm.Any(s.World, done) {
		return false, nil, nil
	}
	return true, summary, s.checkModel()
}
