package runfolder

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/must"
	"latflow/params"
)

// counter is a sampler without fields.
type counter struct{ next int }

func (c *counter) MarshalJSON() ([]byte, error)    { return json.Marshal(c.next) }
func (c *counter) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &c.next) }
func (c *counter) Blocks() []fields.Block          { return nil }

// Whichever rows were dropped with an attempt, the tables come to hold each once.
func TestTablesFollowTheCheckpoint(t *testing.T) {
	job := must.Have(params.Parse("job.toml", nil, strings.Fields("seed=1 lattice.size=[4,4] theory.group=su2 theory.beta=2 sample.method=hmc")))
	layout := Layout{Columns: map[string][]string{HistoryFile: {"index", "x"}, ChecksFile: {"index", "y"}}}
	rapid.Check(t, func(r *rapid.T) {
		check := func(err error) {
			if err != nil {
				r.Fatal(err)
			}
		}
		folder, saved := New(comm.Self(), t.TempDir()), 0
		for range rapid.IntRange(1, 4).Draw(r, "attempts") {
			l, state := must.Have(folder.Open(job, 1, t.Logf)), new(counter)
			check(l.Resume(state))
			check(l.OpenTables(layout))
			for _, saves := range rapid.SliceOfN(rapid.Bool(), 0, 4).Draw(r, "steps") {
				row := [][]float64{{float64(state.next), 0.5}}
				check(l.Append(Rows{HistoryFile: row, ChecksFile: slices.Repeat(row, 2)}))
				if state.next++; saves {
					check(l.Save(state))
					saved = state.next
				}
			}
			l.CloseTables()
		}
		tables := must.Have(ReadTables(folder.Dir, &must.Have(folder.Open(job, 1, t.Logf)).Saved))
		if tables[HistoryFile].Len() != saved || tables[ChecksFile].Len() != 2*saved {
			r.Fatalf("%d and %d rows after %d steps", tables[HistoryFile].Len(), tables[ChecksFile].Len(), saved)
		}
		for i := range saved {
			if tables[HistoryFile].Row(i)[0] != float64(i) || tables[ChecksFile].Row(2*i + 1)[0] != float64(i) {
				r.Fatalf("row %d is of another step", i)
			}
		}
	})
}
