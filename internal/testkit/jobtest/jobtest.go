// Package jobtest makes the jobs and teams with which samplers are tested. Only tests import it.
package jobtest

import (
	"strings"
	"testing"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/machine"
	"latflow/params"
)

// Parse returns the job of some keys, with a fixed seed and no saved configurations.
func Parse(keys string) *params.Job {
	return must.Have(params.Parse("job.toml", nil, strings.Fields("seed=1 output.configs=none "+keys)))
}

// Team returns a team on two threads, which the test closes.
func Team(t *testing.T, w action.Workload) *action.Team {
	team := must.Have(must.Have(machine.New(comm.Self(), 2, 1, "")).Team(w))
	t.Cleanup(team.Close)
	return team
}
