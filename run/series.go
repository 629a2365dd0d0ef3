package run

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"latflow/decomp/comm"
	"latflow/measure/analysis"
	"latflow/params"
)

// A series is files in the order of their Markov chains.
type series struct {
	Paths  []string // as they were given
	Real   []string // absolute, and without links
	Chains []int
	// Theory is known if all files lie in the folders of runs.
	Theory string
	// Fault is the reason if one of those runs has no reliable result.
	Fault string
}

var digitsOrOthers = regexp.MustCompile(`\d+|\D+`)

// compareNumerically puts "cfg.20" before "cfg.100".
func compareNumerically(a, b string) int {
	return slices.CompareFunc(digitsOrOthers.FindAllString(a, -1), digitsOrOthers.FindAllString(b, -1), func(x, y string) int {
		if strings.Trim(x+y, "0123456789") != "" {
			return strings.Compare(x, y)
		}
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
	})
}

// arrange sorts files numerically. Those in the folder of a run keep their chains, which alternate
// there: taken as one, they would hide their autocorrelation. So do copies, if their names show the chains. All others are one chain.
func arrange(paths []string) (series, error) {
	s := series{Paths: slices.SortedStableFunc(slices.Values(paths), func(a, b string) int { return compareNumerically(filepath.Clean(a), filepath.Clean(b)) })}
	type chain struct {
		dir    string
		number int
	}
	chains, jobs, given, foreign := map[chain]int{}, map[string]*params.Job{}, map[string]string{}, false
	copied := alternatingChains(s.Paths)
	for _, path := range s.Paths {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil {
			resolved, err = filepath.Abs(resolved)
		}
		if err != nil {
			return s, err
		}
		if other, twice := given[resolved]; twice {
			return s, fmt.Errorf("%s and %s are one file, and an ensemble takes each once", other, path)
		}
		given[resolved] = path
		dir := filepath.Dir(resolved)
		for _, beside := range []string{filepath.Dir(path), dir} {
			if _, err := os.Stat(filepath.Join(beside, weightsFile)); err == nil {
				return s, fmt.Errorf("%s has a weight, in %s: without their weights these files are no ensemble. Measure them without --out, and reweight", path, filepath.Join(beside, weightsFile))
			}
		}
		if _, known := jobs[dir]; !known && filepath.Base(dir) == configsDir {
			jobs[dir], _ = params.Load(filepath.Join(filepath.Dir(dir), jobFile), nil) // nil if no run made the folder
			s.Fault = cmp.Or(s.Fault, faultOfRun(filepath.Dir(dir)))
		}
		var key chain
		if index, ok := configurationIndex(filepath.Base(resolved)); ok && jobs[dir] != nil {
			theory := theoryName(jobs[dir].Theory)
			if s.Theory = cmp.Or(s.Theory, theory); s.Theory != theory {
				return s, fmt.Errorf("the files are of different theories: %s has %s, and those before it %s", path, theory, s.Theory)
			}
			key = chain{dir, index % jobs[dir].Sample.Chains}
		} else if foreign = true; copied > 1 {
			index, _ = configurationIndex(filepath.Base(path))
			key = chain{number: index % copied}
		}
		if _, known := chains[key]; !known {
			chains[key] = len(chains)
		}
		s.Real, s.Chains = append(s.Real, resolved), append(s.Chains, chains[key])
	}
	if foreign {
		s.Theory = ""
	}
	return s, nil
}

// alternatingChains returns the number of chains that the sorted names of a run's configurations show, or else 1.
// A run of n chains saves n consecutive indices at a time, from a multiple of n, and then leaves out multiples of n.
func alternatingChains(paths []string) int {
	var starts []int // of the runs of consecutive indices
	longest, last := 1, -2
	for _, path := range paths {
		index, ok := configurationIndex(filepath.Base(path))
		if !ok || index <= last {
			return 1
		}
		if index > last+1 {
			starts = append(starts, index)
		}
		longest, last = max(longest, index-starts[len(starts)-1]+1), index
	}
	// The first run may have lost its beginning. One gap alone may be files that are missing from a single chain.
	if len(starts) < 3 || slices.ContainsFunc(starts[1:], func(start int) bool { return start%longest != 0 }) {
		return 1
	}
	return longest
}

// faultOfRun is why a run's every estimate is unreliable, or "". A part of its configurations is no better.
func faultOfRun(dir string) string {
	summary, err := ReadSummary(dir)
	if err != nil || len(summary.Observables) == 0 || slices.ContainsFunc(summary.Observables, func(o analysis.Observable) bool { return o.Error != nil }) {
		return ""
	}
	return "in the files' run: " + summary.Observables[0].Unreliable
}

// shareSeries has rank 0 arrange files for all. Collective.
func (m *Machine) shareSeries(paths []string) (series, error) {
	return comm.FromRoot(m.World, func() (series, error) {
		files, err := arrange(paths)
		if err != nil {
			err = badRequest{err}
		}
		return files, err
	})
}
