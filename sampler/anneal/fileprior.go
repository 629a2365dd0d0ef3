package anneal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"path/filepath"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/measure"
	"latflow/measure/archive"
	"latflow/sampler"
)

// A filePrior is the prior of a folder.
type filePrior struct {
	method *Method
	team   *action.Team
	ports  []*archive.Port
	meters []measure.Meter
	state  struct {
		Next int
		// Names is a checksum of the names of the files before that.
		Names uint32
	}
}

func (f *filePrior) Warm() (bool, error)          { return true, nil }
func (f *filePrior) Warmup() sampler.Warmup       { return sampler.Warmup{} }
func (f *filePrior) Blocks() []fields.Block       { return nil }
func (f *filePrior) MarshalJSON() ([]byte, error) { return json.Marshal(f.state) }

// addNames extends a checksum over some of the files, with their chains.
func (f *filePrior) addNames(sum uint32, from, to int) uint32 {
	for i := from; i < to; i++ {
		sum = crc32.Update(sum, crc32.IEEETable, fmt.Append(nil, filepath.Base(f.method.files.Paths[i]), "/", f.method.files.Chains[i], "/"))
	}
	return sum
}

// keepsChains reports whether the files begin with the names that the run has taken. Files that have
// left their run's folder may no longer show their chains, and then go on alternating as those did.
func (f *filePrior) keepsChains() bool {
	const mostChains = 1024 // bounds the time of a refusal
	for chains := 1; f.addNames(0, 0, f.state.Next) != f.state.Names; chains++ {
		// Files that were all of different chains leave their number open.
		if chains >= min(f.state.Next, mostChains) {
			return false
		}
		for i := range f.method.files.Chains {
			f.method.files.Chains[i] = i % chains
		}
	}
	return true
}

func (f *filePrior) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, &f.state); err != nil {
		return err
	}
	if f.state.Next <= len(f.method.files.Paths) && f.addNames(0, 0, f.state.Next) != f.state.Names {
		clear(f.method.files.Chains) // the run may have begun with files that showed no chains; the analysis separates those
	}
	if f.state.Next > len(f.method.files.Paths) || !f.keepsChains() {
		return f.method.otherFiles(fmt.Sprintf("%s no longer begins with the %s that the run has taken, in the same chains", f.method.job.Prior.Configs, phrase.Count(f.state.Next, "file")))
	}
	return nil
}

// draw reads the next files.
func (f *filePrior) draw(into []action.Field, limit int) (rows [][]float64, err error) {
	first := f.state.Next
	paths := f.method.files.Paths[first : first+min(limit, f.method.round())]
	failures := make([]error, len(into))
	measured := f.team.Collect(len(paths), len(f.meters[0].Names()), func(m int, rows [][]float64) {
		space := f.team.Members[m]
		space.Cold(into[m]) // for the places that no file takes
		for place := 0; place < len(rows) && f.team.First(m)+place < len(paths) && failures[m] == nil; place++ {
			_, failures[m] = f.ports[m].Read(paths[f.team.First(m)+place], config.Hints{}, into[m], place)
		}
		space.Unitarize(into[m])
		f.meters[m].Measure(into[m], rows)
	})
	if err := comm.Agree(f.method.world, cmp.Or(failures...)); err != nil {
		return nil, err
	}
	for i, values := range measured {
		rows = append(rows, append([]float64{float64(first + i), float64(f.method.files.Chains[first+i]), 1}, values...))
	}
	f.state.Next, f.state.Names = first+len(paths), f.addNames(f.state.Names, first, first+len(paths))
	return rows, nil
}
