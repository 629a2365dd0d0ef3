package archive

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/params"
)

// A Series is files in the order of their Markov chains.
type Series struct {
	Paths  []string // as they were given
	Real   []string // absolute, and without links
	Chains []int
	// Theory is known if the folder or the header of every file names it.
	Theory string
	// Fault is the reason if one of those runs has no reliable result.
	Fault string
	// Settled says that the runs state the chains of all files. Otherwise the observables may show more of them.
	Settled bool
}

// Arrange sorts files numerically, and finds their chains. Those of a run alternate: taken as one,
// they would hide their autocorrelation. It refuses files that are no ensemble.
func Arrange(paths []string, hints config.Hints) (s Series, err error) {
	paths = runfolder.SortNumerically(paths)
	files, given := make([]origin, len(paths)), map[string]string{}
	t := tracer{hints: hints, jobs: map[string]*params.Job{}}
	for i, path := range paths {
		if files[i], err = t.trace(path); err != nil {
			return s, err
		}
		if other, twice := given[files[i].real]; twice {
			return s, fmt.Errorf("%s and %s are one file, and an ensemble takes each once", other, path)
		}
		given[files[i].real] = path
		if theory := files[i].theory; theory != "" && cmp.Or(s.Theory, theory) != theory {
			return s, fmt.Errorf("the files are of different theories: %s has %s, and those before it %s", path, theory, s.Theory)
		}
		s.Theory = cmp.Or(s.Theory, files[i].theory)
	}
	if err := config.CheckArrays(paths, hints); err != nil {
		return s, err
	}
	if slices.ContainsFunc(files, func(o origin) bool { return o.theory == "" }) {
		s.Theory = ""
	}
	s.Paths, s.Real, s.Chains = make([]string, len(files)), make([]string, len(files)), make([]int, len(files))
	s.Fault, s.Settled = t.fault, !slices.ContainsFunc(files, func(o origin) bool { return o.chains == 0 })
	seen, total := map[uint64]string{}, 0
	for _, places := range groupByRun(files) {
		var run []origin
		for _, i := range places {
			if other, twice := seen[files[i].signature]; twice && files[i].signature != 0 {
				return s, sameConfiguration(other, files[i].path)
			}
			run = append(run, files[i])
		}
		slices.SortStableFunc(run, func(a, b origin) int { return cmp.Compare(a.index, b.index) })
		chains, doubt, err := chainsOf(run)
		if err != nil {
			return s, err
		}
		s.Fault = cmp.Or(s.Fault, doubt)
		numbers := map[int]int{}
		for k, i := range places {
			if _, known := numbers[chains[k]]; !known {
				numbers[chains[k]], total = total, total+1
			}
			s.Paths[i], s.Real[i], s.Chains[i], seen[run[k].signature] = run[k].path, run[k].real, numbers[chains[k]], run[k].path
		}
	}
	return s, nil
}

func sameConfiguration(a, b string) error {
	return fmt.Errorf("%s and %s hold the same configuration, and an ensemble takes each once", a, b)
}

// groupByRun lists the places of each run's files. Those without an index count as one run.
// An index that a folder holds again is another run's.
func groupByRun(files []origin) (groups [][]int) {
	type run struct {
		dir           string
		chains, again int
	}
	type step struct {
		run
		index int
	}
	numbers, times := map[run]int{}, map[step]int{}
	for i, o := range files {
		var key run
		if o.index >= 0 {
			key = run{dir: filepath.Dir(o.real), chains: o.chains}
			times[step{key, o.index}]++
			key.again = times[step{key, o.index}]
		}
		if _, known := numbers[key]; !known {
			numbers[key], groups = len(groups), append(groups, nil)
		}
		groups[numbers[key]] = append(groups[numbers[key]], i)
	}
	return groups
}
