package archive

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"latflow/decomp/comm"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/measure/interleaving"
	"latflow/measure/results"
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
	t := tracer{hints: hints, jobs: map[string]*params.Job{}, walkers: map[string][]float64{}}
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
	s.Fault, s.Settled = t.fault, !slices.ContainsFunc(files, func(o origin) bool { return o.chains == 0 && !o.walker.Set })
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

// chainsOf gives the chain of each of a run's files, which are in order. The doubt is the reason if there may be more
// chains than they can show.
func chainsOf(run []origin) (chains []int, doubt string, err error) {
	var indices []int
	for _, o := range run {
		if indices = append(indices, o.index); o.walker.Set {
			chains = append(chains, o.walker.Value)
		}
	}
	if len(chains) == len(run) {
		return chains, "", nil
	}
	chains = nil
	n := cmp.Or(run[0].chains, chainsInGaps(indices))
	if n == 0 {
		if n, err = chainsInRepeats(run); err != nil {
			return nil, "", err
		}
		if n == 0 && hidesChains(indices) {
			doubt = "these copies may alternate between chains, and are too few or have too many gaps to show it: measure them in their run's folder"
		}
		for i := range indices {
			indices[i] = i
		}
	}
	for _, index := range indices {
		chains = append(chains, index%max(n, 1))
	}
	return chains, doubt, nil
}

// hidesChains reports whether sorted indices could be those of several chains, which the observables would fail to show.
func hidesChains(indices []int) bool {
	const filesPerGap = 50 // a gap shifts the turn of the chains
	gaps := 0
	for i, index := range indices[1:] {
		if index != indices[i]+1 {
			gaps++
		}
	}
	return gaps < len(indices)-1 && len(indices) < max(interleaving.FewFiles, filesPerGap*gaps)
}

// chainsInGaps returns the number of chains if the sorted indices of a run's configurations show several, or else 0.
// A run of n chains saves n consecutive indices at a time, from a multiple of n, and then leaves out multiples of n.
func chainsInGaps(indices []int) int {
	var starts []int // of the runs of consecutive indices
	longest, last := 1, -2
	for _, index := range indices {
		if index < 0 || index <= last {
			return 0
		}
		if index > last+1 {
			starts = append(starts, index)
		}
		longest, last = max(longest, index-starts[len(starts)-1]+1), index
	}
	// The first run may have lost its beginning. One gap alone may be files that are missing from a single chain.
	if longest == 1 || len(starts) < 3 || slices.ContainsFunc(starts[1:], func(start int) bool { return start%longest != 0 }) {
		return 0
	}
	return longest
}

var digits = regexp.MustCompile(`\d+`)

// chainsInRepeats returns the number of chains that rejected steps show, or 0 if there are too few. In n chains that alternate,
// such a step repeats the file n places before it, here and there. Any other repeat is a copy, and is refused.
func chainsInRepeats(run []origin) (int, error) {
	last, lag, regular := map[uint64]int{}, 0, true
	var repeats []int
	var furthest error
	for i, o := range run {
		j, repeated := last[o.signature]
		if last[o.signature] = i; !repeated || o.signature == 0 {
			continue
		}
		if numbers := digits.FindAllString(o.path, -1); numbers != nil && slices.Equal(numbers, digits.FindAllString(run[j].path, -1)) {
			return 0, sameConfiguration(run[j].path, o.path)
		}
		if repeats, regular = append(repeats, i), regular && (lag == 0 || i-j == lag); i-j > lag {
			lag, furthest = i-j, sameConfiguration(run[j].path, o.path)
		}
	}
	switch block := lag > 1 && repeats[len(repeats)-1]-repeats[0] < len(repeats); {
	case block && regular && len(repeats) <= 2 && interleaving.Teeth*lag <= len(run):
		return 0, nil // rare rejections, which are too few to rely on
	case block || !regular:
		return 0, furthest
	}
	return lag, nil
}

// An origin is what a file's folder, header and name say of the run that wrote it.
type origin struct {
	path, real string
	theory     string               // or ""
	index      int                  // of the step, or -1
	chains     int                  // of the run, or 0
	walker     params.Optional[int] // with tempering, it is the chain
	signature  uint64               // of the links, or 0 if they cannot be read
}

// A tracer finds the origins of files. It reads each folder's job once.
type tracer struct {
	hints   config.Hints
	jobs    map[string]*params.Job // nil for a folder that is not the configs of a run
	walkers map[string][]float64   // by run folder and index
	fault   string                 // if one of those runs has no reliable result
}

// trace refuses a file that has a weight.
func (t *tracer) trace(path string) (o origin, err error) {
	if o.real, err = filepath.EvalSymlinks(path); err == nil {
		o.real, err = filepath.Abs(o.real)
	}
	if err != nil {
		return o, err
	}
	weighted := func(where string) error {
		return fmt.Errorf("%s has a weight, in %s: without their weights these files are no ensemble. Measure them without --out, and reweight", path, where)
	}
	for _, dir := range []string{filepath.Dir(path), filepath.Dir(o.real)} {
		if runfolder.Exists(filepath.Join(dir, runfolder.WeightsFile)) {
			return o, weighted(filepath.Join(dir, runfolder.WeightsFile))
		}
	}
	o.path, o.index = path, -1
	if index, ok := runfolder.ConfigurationIndex(filepath.Base(path)); ok {
		o.index = index
	}
	// Whoever reads the file reports its faults.
	if file, err := config.Open(comm.Self(), path, t.hints); err == nil {
		defer file.Close()
		if signature, err := file.Signature(); err == nil {
			o.signature = signature
		}
		if label := runfolder.ParseLabel(file.Label); label.Theory != "" && file.Sequence > 0 {
			if label.Weighted {
				return o, weighted("the " + runfolder.WeightsFile + " of the run that wrote it")
			}
			o.theory, o.index, o.chains, o.walker = label.Theory, int(file.Sequence)-1, label.Chains, label.Walker
		}
	}
	if index, ok := runfolder.ConfigurationIndex(filepath.Base(o.real)); ok {
		if job := t.jobOf(filepath.Dir(o.real)); job != nil {
			o.theory, o.index, o.chains = job.Theory.String(), index, job.Sample.Chains
			if job.Tempering.Enabled && !o.walker.Set {
				o.walker.Value, err = t.walkerOf(filepath.Dir(filepath.Dir(o.real)), index)
				o.walker.Set = true
			}
		}
	}
	return o, err
}

// walkerOf finds that of a step in the history of a run with tempering.
func (t *tracer) walkerOf(dir string, index int) (int, error) {
	path := filepath.Join(dir, runfolder.HistoryFile)
	if t.walkers[dir] == nil {
		history, err := runfolder.ReadTable(path, runfolder.AllRows)
		if err != nil {
			return 0, err
		}
		t.walkers[dir] = history.Column(measure.WalkerColumn(0))
	}
	if index >= len(t.walkers[dir]) {
		return 0, fmt.Errorf("%s does not name the walker of step %d, which is that file's chain", path, index)
	}
	return int(t.walkers[dir][index]), nil
}

func (t *tracer) jobOf(configs string) *params.Job {
	dir := filepath.Dir(configs)
	if _, known := t.jobs[configs]; !known {
		// A user's own job file beside a copy says nothing of it.
		if t.jobs[configs] = nil; filepath.Base(configs) == runfolder.ConfigsDir && runfolder.HoldsRun(dir) {
			t.jobs[configs], _ = runfolder.LoadJob(dir)
			t.fault = cmp.Or(t.fault, faultOfRun(dir))
		}
	}
	return t.jobs[configs]
}

// faultOfRun is why a run's every estimate is unreliable, or "". A part of its configurations is no better.
func faultOfRun(dir string) string {
	summary, err := results.Read(dir)
	if err != nil || len(summary.Observables) == 0 || slices.ContainsFunc(summary.Observables, func(o analysis.Observable) bool { return o.Error != nil }) {
		return ""
	}
	return "in the files' run: " + summary.Observables[0].Unreliable
}
