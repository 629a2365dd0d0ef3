package run

import (
	"bytes"
	"fmt"
	"time"

	"latflow/decomp/comm"
	"latflow/train"
)

// logIteration adds a line to train.csv.
func (s *session) logIteration(r train.Report) error {
	s.recordIteration(r)
	return s.writeTrainingLog()
}

// recordIteration adds a line for train.csv to the checkpoint, so that none is lost or repeated.
func (s *session) recordIteration(r train.Report) {
	s.saved.TrainingLog = append(s.saved.TrainingLog, fmt.Sprint(r.Iteration, ",", float64(s.trainingTime().Milliseconds())/1000, ",", r.Loss, ",", r.Variance, ",", r.ESS))
}

func (s *session) writeTrainingLog() error {
	var text bytes.Buffer
	fmt.Fprintln(&text, "iteration,seconds,loss,log_weight_variance,ess")
	for _, line := range s.saved.TrainingLog {
		fmt.Fprintln(&text, line)
	}
	return s.folder.write(trainingFile, text.Bytes())
}

// outOfTime reports whether training would pass train.minutes within the given time. Collective.
func (s *session) outOfTime(ahead time.Duration) bool {
	return comm.Any(s.World, (s.trainingTime()+ahead).Minutes() > s.job.Train.Minutes)
}
