package archive

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"latflow/decomp/comm"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure/analysis"
	"latflow/measure/results"
	"latflow/params"
)

// An origin is what a file's folder, header and name say of the run that wrote it.
type origin struct {
	path, real string
	theory     string // or ""
	index      int    // of the step, or -1
	chains     int    // of the run, or 0
	signature  uint64 // of the links, or 0 if they cannot be read
}

// A tracer finds the origins of files. It reads each folder's job once.
type tracer struct {
	hints config.Hints
	jobs  map[string]*params.Job // nil for a folder that is not the configs of a run
	fault string                 // if one of those runs has no reliable result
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
		if theory, chains, hasWeight := runfolder.ParseLabel(file.Label); theory != "" && file.Sequence > 0 {
			if hasWeight {
				return o, weighted("the " + runfolder.WeightsFile + " of the run that wrote it")
			}
			o.theory, o.index, o.chains = theory, int(file.Sequence)-1, chains
		}
	}
	if index, ok := runfolder.ConfigurationIndex(filepath.Base(o.real)); ok {
		if job := t.jobOf(filepath.Dir(o.real)); job != nil {
			o.theory, o.index, o.chains = job.Theory.String(), index, job.Sample.Chains
		}
	}
	return o, nil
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
