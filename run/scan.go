package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
	"latflow/measure/analysis"
	"latflow/params"
)

const (
	scanFile = "scan.json"
	// scanFormat is the version of that file.
	scanFormat = 1
	// MaxScanValues is the most runs of a scan.
	MaxScanValues = 1000
)

// A Scan is one run for each value of a key, in the subfolders of one folder.
type Scan struct {
	Format int         `json:"format"`
	Key    string      `json:"key"`
	Points []ScanPoint `json:"points"`
	Dir    string      `json:"-"`
}

// A ScanPoint is one run of a scan.
type ScanPoint struct {
	Value  string `json:"value"`
	Folder string `json:"folder"`
	// Summary is not stored with the scan, but in the run's folder.
	Summary *analysis.Summary `json:"summary,omitempty"`
}

// A ScanRequest is a job, and the values that one of its keys takes.
type ScanRequest struct {
	Job    string
	Sets   []string
	Key    string
	Values []string
	// Dir is the scan's folder. If it is empty, that is the job's own, followed by the key.
	Dir string
	// Finished is called on rank 0 after each run.
	Finished func(*analysis.Summary) error
}

// Scan runs the job for each value in turn, or resumes that. Each training starts from the last run's model, where that can serve.
// Chains start as their job says, since the last run's would bring its phase and its flux with them. Only rank 0 gets the summaries. Collective.
func (m *Machine) Scan(r ScanRequest, options Options) (*Scan, error) {
	scan, err := m.planScan(r, options)
	if err != nil {
		return nil, err
	}
	earlier, err := m.earlierPoints(r, scan)
	if err != nil {
		return nil, err
	}
	err = m.OnRoot(func() error { // a scan that stops has claimed its folder too
		if IsScan(scan.Dir) {
			return nil
		}
		return cmp.Or(os.MkdirAll(scan.Dir, 0o777), scan.store())
	})
	if err != nil {
		return nil, err
	}
	var previous *params.Job
	for i := range scan.Points {
		point := &scan.Points[i]
		options.Progress.Note("run %d of %d: %s = %s", i+1, len(scan.Points), scan.Key, point.Value)
		job, err := m.warmJob(r, scan, point, previous)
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
	return scan, m.OnRoot(func() error {
		scan.add(earlier)
		return scan.store()
	})
}

// earlierPoints returns the other finished runs of the folder's scan. It refuses
// them if they are of another job, since they would share a curve with the new ones. Collective.
func (m *Machine) earlierPoints(r ScanRequest, scan *Scan) ([]ScanPoint, error) {
	points, err := comm.FromRoot(m.World, func() ([]ScanPoint, error) {
		var last Scan
		if err := readJSON(filepath.Join(scan.Dir, scanFile), &last); err != nil {
			return nil, ignoreMissing(err)
		}
		return slices.DeleteFunc(last.Points, func(old ScanPoint) bool {
			return !exists(filepath.Join(scan.Dir, old.Folder, summaryFile)) ||
				slices.ContainsFunc(scan.Points, func(p ScanPoint) bool { return p.Folder == old.Folder })
		}), nil
	})
	for i := 0; err == nil && i < len(points); i++ {
		var job *params.Job
		if job, err = m.warmJob(r, scan, &points[i], nil); err == nil {
			err = (&folder{Machine: m, dir: job.Output.Dir}).match(job)
		}
		if err == nil {
			err = m.OnRoot(func() (err error) { points[i].Summary, err = ReadSummary(job.Output.Dir); return err })
		}
	}
	return points, err
}

// add puts further runs before the scan's own, and numbers in order.
func (s *Scan) add(points []ScanPoint) {
	if len(points) == 0 {
		return
	}
	s.Points = append(points, s.Points...)
	slices.SortStableFunc(s.Points, func(a, b ScanPoint) int {
		x, _ := strconv.ParseFloat(a.Value, 64)
		y, _ := strconv.ParseFloat(b.Value, 64)
		return cmp.Compare(x, y)
	})
}

func (m *Machine) scanJob(r ScanRequest, scan *Scan, point *ScanPoint, sets ...string) (*params.Job, error) {
	dir := "output.dir=" + strconv.Quote(filepath.Join(scan.Dir, point.Folder))
	return m.Load(r.Job, slices.Concat(r.Sets, []string{scan.Key + "=" + point.Value, dir}, sets))
}

// warmJob is scanJob with its warmStart.
func (m *Machine) warmJob(r ScanRequest, scan *Scan, point *ScanPoint, previous *params.Job) (*params.Job, error) {
	job, err := m.scanJob(r, scan, point)
	if err != nil {
		return nil, err
	}
	start, err := m.warmStart(job, previous, scan.Key)
	if start == "" || err != nil {
		return job, err
	}
	return m.scanJob(r, scan, point, start)
}

// planScan names the folders, and checks the job at every value before any work.
func (m *Machine) planScan(r ScanRequest, options Options) (*Scan, error) {
	dir, err := params.ExpandHome(r.Dir)
	if err != nil {
		return nil, badRequest{err}
	}
	scan := &Scan{Format: scanFormat, Key: strings.ToLower(r.Key), Dir: dir}
	if scan.Key == "output.dir" || len(r.Values) > MaxScanValues {
		return nil, badRequest{fmt.Errorf("a scan takes up to %d values, of any key but output.dir", MaxScanValues)}
	}
	name := scan.Key[strings.LastIndex(scan.Key, ".")+1:]
	if scan.Dir == "" {
		job, err := m.Load(r.Job, append(slices.Clip(r.Sets), scan.Key+"="+r.Values[0]))
		if err != nil {
			return nil, err
		}
		scan.Dir = filepath.Clean(job.Output.Dir) + "-" + name
	}
	if err := m.OnRoot(scan.checkFolder); err != nil {
		return nil, err
	}
	unsafe := regexp.MustCompile(`[^\pL\pN.+-]+`)
	for _, value := range r.Values {
		if x, err := strconv.ParseFloat(value, 64); err == nil && strings.Contains(value, ".") {
			value = strconv.FormatFloat(x, 'f', -1, 64) // 1.0 is 1
		}
		point := ScanPoint{Value: value, Folder: name + "_" + strings.Trim(unsafe.ReplaceAllString(value, "_"), "_")}
		if i := slices.IndexFunc(scan.Points, func(p ScanPoint) bool { return strings.EqualFold(p.Folder, point.Folder) }); i >= 0 {
			return nil, badRequest{fmt.Errorf("the values %s and %s would share the folder %s", scan.Points[i].Value, value, point.Folder)}
		}
		job, err := m.warmJob(r, scan, &point, nil)
		if err != nil {
			return nil, err
		}
		if comm.Any(m.World, m.root() && occupant(job.Output.Dir) != "") {
			err = (&folder{Machine: m, dir: job.Output.Dir}).match(job)
		} else {
			err = m.newSession(job, options).admit()
		}
		if err := cmp.Or(err, m.OnRoot(func() error { return CheckResults(job.Output.Dir) })); err != nil {
			return nil, err
		}
		scan.Points = append(scan.Points, point)
	}
	return scan, nil
}

// checkFolder refuses a folder in which the scan would replace anything but its own table and report.
func (s *Scan) checkFolder() error {
	refusal := func(holds string) error {
		return badRequest{fmt.Errorf("%s holds %s: choose another folder with --out", s.Dir, holds)}
	}
	var first Scan
	switch ours := IsScan(s.Dir) && readJSON(filepath.Join(s.Dir, scanFile), &first) == nil; {
	case holdsRun(s.Dir):
		return refusal("a run, not a scan")
	case ours && first.Format != scanFormat:
		return refusal(fmt.Sprintf("a scan of format %d, and this version reads up to %d", first.Format, scanFormat))
	case ours && first.Key != s.Key:
		return refusal(fmt.Sprintf("a scan over %s, not over %s", first.Key, s.Key))
	default:
		return cmp.Or(keepForeign(s.Dir, scanFile, ours), CheckScanReport(s.Dir))
	}
}

// warmStart returns the setting that starts a job's training from the previous model, or "". A
// run that has begun keeps the start that it had, whichever value comes before it now. Collective.
func (m *Machine) warmStart(job, previous *params.Job, key string) (string, error) {
	trains := job.NeedsTraining() && job.Train.Init == "" && job.Train.Method != params.TrainNone
	setting, err := m.fromRoot(func() ([]byte, error) {
		if !holdsRun(job.Output.Dir) {
			coupling := slices.Contains([]string{"theory.beta", "theory.action", "theory.m2", "theory.lambda", "theory.coefficients"}, key)
			if trains && previous != nil && (coupling || key == "lattice.size" && job.Lattice.Dim() == previous.Lattice.Dim()) {
				return []byte("train.init=" + strconv.Quote(ModelIn(previous.Output.Dir))), nil
			}
			return nil, nil
		}
		stored, err := params.Load(filepath.Join(job.Output.Dir, jobFile), nil)
		if err != nil {
			return nil, nil // match gives the cause
		}
		// A start that is still needed is sought in the scan's present folder.
		here := func(path string) string {
			moved := filepath.Join(filepath.Dir(job.Output.Dir), filepath.Base(filepath.Dir(path)), filepath.Base(path))
			if exists(moved) && !exists(ModelIn(job.Output.Dir)) {
				path = moved
			}
			return strconv.Quote(path)
		}
		switch {
		case trains && filepath.Base(stored.Train.Init) == modelFile:
			return []byte("train.init=" + here(stored.Train.Init)), nil
		case job.Sample.Start != params.StartFromFile && filepath.Base(stored.Sample.StartFile) == "last.npy": // in stored scans, the last run's chain
			return []byte("sample.start=" + here(stored.Sample.StartFile)), nil
		}
		return nil, nil
	})
	return string(setting), err
}

func (s *Scan) store() error {
	stored := Scan{Format: s.Format, Key: s.Key}
	for _, p := range s.Points {
		stored.Points = append(stored.Points, ScanPoint{Value: p.Value, Folder: p.Folder})
	}
	text, err := json.MarshalIndent(stored, "", " ")
	return cmp.Or(err, atomicfile.WriteFile(filepath.Join(s.Dir, scanFile), append(text, '\n')))
}

// ReadScan returns a finished scan, with its summaries.
func ReadScan(dir string) (*Scan, error) {
	path, scan := filepath.Join(dir, scanFile), &Scan{Dir: dir}
	if err := readJSON(path, scan); err != nil {
		return nil, err
	}
	if scan.Format != scanFormat || len(scan.Points) == 0 {
		return nil, fmt.Errorf("%s is empty, or not of format %d", path, scanFormat)
	}
	for i, p := range scan.Points {
		var err error
		if scan.Points[i].Summary, err = ReadSummary(filepath.Join(dir, p.Folder)); err != nil {
			return nil, err
		}
	}
	return scan, nil
}
