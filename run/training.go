package run

import (
	"bytes"
	"fmt"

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
