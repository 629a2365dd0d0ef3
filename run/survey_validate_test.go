//go:build validate

package run_test

import (
	"flag"
	"testing"
)

var (
	surveySeed   = flag.Uint64("survey.seed", 1, "the seed from which the survey draws its jobs")
	surveyPoints = flag.Int("survey.points", 110, "the number of theories and lattices that the survey draws")
)

func TestValidateSurvey(t *testing.T) { survey(t, *surveySeed, *surveyPoints, 60_000) }
