package analysis

import (
	"strings"
	"testing"

	"latflow/io/table"
)

// Whatever a user has made of a table, the analysis must not panic.
func FuzzAnalyze(f *testing.F) {
	f.Add("index,chain,q,polyakov\n0,0,1,2\n1,1,nan,1e300\n")
	f.Fuzz(func(_ *testing.T, text string) {
		if history, err := table.Read(strings.NewReader(text)); err == nil {
			_, _ = analyzePlain(history, history, facts("hmc"))
		}
	})
}
