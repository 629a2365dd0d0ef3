package run

import (
	"cmp"

	"latflow/io/runfolder"
	"latflow/measure/results"
)

func (s *session) facts() *runfolder.Facts { return &s.ledger.Saved.Facts }

// recordFacts notes what the analysis must know of the job and the machine.
func (s *session) recordFacts() {
	facts, job := s.facts(), s.job
	if s.ledger.Saved.Complete(job.Sample.Count) {
		return // nothing is left to do, so the run stays as it was
	}
	facts.CoreSeconds.Sample = facts.Cost().Sample
	if facts.Ranks, facts.Threads = s.World.Size(), s.Threads; s.Root() {
		results.DescribeJob(facts, job)
	}
}

// recordCores rescales the times of earlier attempts, so that seconds times cores stays the cost of the run.
func (s *session) recordCores(cores int) {
	facts := s.facts()
	if s.ledger.Saved.Complete(s.job.Sample.Count) {
		return
	}
	if cores = cmp.Or(cores, s.Cores()); facts.Cores > 0 {
		for _, seconds := range []*float64{&facts.Seconds.Thermalize, &facts.Seconds.Sample, &facts.Seconds.Measure, &facts.Seconds.IO} {
			*seconds *= float64(facts.Cores) / float64(cores)
		}
	}
	facts.Cores = cores
}
