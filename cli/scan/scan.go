// Package scan runs one job for each value of a key.
package scan

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"latflow/decomp/comm"
	"latflow/io/runfolder"
	"latflow/measure/analysis"
	"latflow/measure/results"
	"latflow/params"
	"latflow/run"
)

// maxValues is the most runs of a scan.
const maxValues = 1000

// A Request is a job, and the values that one of its keys takes.
type Request struct {
	Job    string
	Sets   []string
	Key    string
	Values []string
	// Dir is the scan's folder. If it is empty, that is the job's own, followed by the key.
	Dir string
	// Finished is called on rank 0 after each run.
	Finished func(*analysis.Summary) error
}

// Run runs the job for each value in turn, or resumes that. Each training starts from the last run's model, where that can serve.
// Chains start as their job says, since the last run's would bring its phase and its flux with them. Only rank 0 gets the summaries. Collective.
func Run(m *run.Machine, r Request, options run.Options) (*results.Scan, error) {
	scan := &scanner{Machine: m, request: r}
	if err := scan.plan(options); err != nil {
		return nil, err
	}
	earlier, err := scan.earlierPoints()
	if err != nil {
		return nil, err
	}
	err = m.OnRoot(func() error { // a scan that stops has claimed its folder too
		if runfolder.IsScan(scan.Dir) {
			return nil
		}
		return cmp.Or(os.MkdirAll(scan.Dir, 0o777), scan.Store())
	})
	if err != nil {
		return nil, err
	}
	var previous *params.Job
	for i := range scan.Points {
		point := &scan.Points[i]
		options.Progress.Note("run %d of %d: %s = %s", i+1, len(scan.Points), scan.Key, point.Value)
		job, err := scan.warmJob(point, previous)
		if err != nil {
			return nil, err
		}
		if point.Summary, err = m.Run(job, options); err != nil {
			return nil, err
		}
		if err := m.OnRoot(func() error { return r.Finished(point.Summary) }); err != nil {
			return nil, err
		}
		previous = job
	}
	return scan.Scan, m.OnRoot(func() error {
		scan.add(earlier)
		return scan.Store()
	})
}

// A scanner works through a request.
type scanner struct {
	*run.Machine
	*results.Scan
	request Request
}

// earlierPoints returns the other finished runs of the folder's scan. It refuses
// them if they are of another job, since they would share a curve with the new ones. Collective.
func (s *scanner) earlierPoints() ([]results.ScanPoint, error) {
	points, err := comm.FromRoot(s.World, func() ([]results.ScanPoint, error) {
		var last results.Scan
		if err := runfolder.ReadJSON(filepath.Join(s.Dir, runfolder.ScanFile), &last); err != nil {
			return nil, runfolder.IgnoreMissing(err)
		}
		return slices.DeleteFunc(last.Points, func(old results.ScanPoint) bool {
			return !runfolder.Exists(filepath.Join(s.Dir, old.Folder, runfolder.SummaryFile)) ||
				slices.ContainsFunc(s.Points, func(p results.ScanPoint) bool { return p.Folder == old.Folder })
		}), nil
	})
	for i := 0; err == nil && i < len(points); i++ {
		var job *params.Job
		if job, err = s.warmJob(&points[i], nil); err == nil {
			err = runfolder.New(s.World, job.Output.Dir).Match(job)
		}
		if err == nil {
			err = s.OnRoot(func() (err error) { points[i].Summary, err = results.Read(job.Output.Dir); return err })
		}
	}
	return points, err
}

// add puts further runs before the scan's own, and numbers in order.
func (s *scanner) add(points []results.ScanPoint) {
	if len(points) == 0 {
		return
	}
	s.Points = append(points, s.Points...)
	slices.SortStableFunc(s.Points, func(a, b results.ScanPoint) int {
		x, _ := strconv.ParseFloat(a.Value, 64)
		y, _ := strconv.ParseFloat(b.Value, 64)
		return cmp.Compare(x, y)
	})
}

func (s *scanner) job(point *results.ScanPoint, sets ...string) (*params.Job, error) {
	dir := "output.dir=" + strconv.Quote(filepath.Join(s.Dir, point.Folder))
	return s.Load(s.request.Job, slices.Concat(s.request.Sets, []string{s.Key + "=" + point.Value, dir}, sets))
}

// warmJob is job with its warmStart.
func (s *scanner) warmJob(point *results.ScanPoint, previous *params.Job) (*params.Job, error) {
	job, err := s.job(point)
	if err != nil {
		return nil, err
	}
	start, err := s.warmStart(job, previous)
	if start == "" || err != nil {
		return job, err
	}
	return s.job(point, start)
}

// plan names the folders, and checks the job at every value before any work.
func (s *scanner) plan(options run.Options) error {
	r := s.request
	dir, err := params.ExpandHome(r.Dir)
	if err != nil {
		return params.Usage("%w", err)
	}
	s.Scan = results.NewScan(dir, strings.ToLower(r.Key))
	if s.Key == "output.dir" || len(r.Values) > maxValues {
		return params.Usage("a scan takes up to %d values, of any key but output.dir", maxValues)
	}
	name := s.Key[strings.LastIndex(s.Key, ".")+1:]
	if s.Dir == "" {
		job, err := s.Load(r.Job, append(slices.Clip(r.Sets), s.Key+"="+r.Values[0]))
		if err != nil {
			return err
		}
		s.Dir = filepath.Clean(job.Output.Dir) + "-" + name
	}
	if err := s.OnRoot(s.CheckFolder); err != nil {
		return err
	}
	unsafe := regexp.MustCompile(`[^\pL\pN.+-]+`)
	for _, value := range r.Values {
		if x, err := strconv.ParseFloat(value, 64); err == nil && strings.Contains(value, ".") {
			value = strconv.FormatFloat(x, 'f', -1, 64) // 1.0 is 1
		}
		point := results.ScanPoint{Value: value, Folder: name + "_" + strings.Trim(unsafe.ReplaceAllString(value, "_"), "_")}
		if i := slices.IndexFunc(s.Points, func(p results.ScanPoint) bool { return strings.EqualFold(p.Folder, point.Folder) }); i >= 0 {
			return params.Usage("the values %s and %s would share the folder %s", s.Points[i].Value, value, point.Folder)
		}
		job, err := s.warmJob(&point, nil)
		if err != nil {
			return err
		}
		if comm.Any(s.World, s.Root() && runfolder.Occupant(job.Output.Dir) != "") {
			err = runfolder.New(s.World, job.Output.Dir).Match(job)
		} else {
			err = s.Admit(job, options)
		}
		if err := cmp.Or(err, s.OnRoot(func() error { return runfolder.CheckResults(job.Output.Dir) })); err != nil {
			return err
		}
		s.Points = append(s.Points, point)
	}
	return nil
}

// warmStart returns the setting that starts a job's training from the previous model, or "". A
// run that has begun keeps the start that it had, whichever value comes before it now. Collective.
func (s *scanner) warmStart(job, previous *params.Job) (string, error) {
	trains := job.NeedsTraining() && job.Train.Init == "" && job.Train.Method != params.TrainNone
	setting, err := comm.FromRoot(s.World, func() ([]byte, error) {
		if !runfolder.HoldsRun(job.Output.Dir) {
			if trains && previous != nil && (params.ChangesTarget(s.Key) || s.Key == "lattice.size" && job.Lattice.Dim() == previous.Lattice.Dim()) {
				return []byte("train.init=" + strconv.Quote(filepath.Join(previous.Output.Dir, runfolder.ModelFile))), nil
			}
			return nil, nil
		}
		stored, err := runfolder.LoadJob(job.Output.Dir)
		if err != nil {
			return nil, nil // Match gives the cause
		}
		// A start that is still needed is sought in the scan's present folder.
		here := func(path string) string {
			moved := filepath.Join(filepath.Dir(job.Output.Dir), filepath.Base(filepath.Dir(path)), filepath.Base(path))
			if runfolder.Exists(moved) && !runfolder.Exists(filepath.Join(job.Output.Dir, runfolder.ModelFile)) {
				path = moved
			}
			return strconv.Quote(path)
		}
		switch {
		case trains && filepath.Base(stored.Train.Init) == runfolder.ModelFile:
			return []byte("train.init=" + here(stored.Train.Init)), nil
		case job.Sample.Start != params.StartFromFile && filepath.Base(stored.Sample.StartFile) == "last.npy": // in stored scans, the last run's chain
			return []byte("sample.start=" + here(stored.Sample.StartFile)), nil
		}
		return nil, nil
	})
	return string(setting), err
}
