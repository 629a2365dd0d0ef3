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
	"latflow/internal/fileformat"
	"latflow/io/atomicfile"
	"latflow/io/config"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

const (
	scanFile = "scan.json"
	// scanFormat is the version of that file.
	scanFormat = 1
	// lastFile is the configuration from which the next run of a scan starts.
	lastFile = "last.npy"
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

// Scan runs the job for each value in turn, or resumes that. Each run starts from what the last has
// left, where that can serve: its model or a configuration. Only rank 0 gets the summaries. Collective.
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

// earlierPoints returns the other finished runs of the folder's last scan over the same key. It refuses
// them if they are of another job, since they would share a curve with the new ones. Collective.
func (m *Machine) earlierPoints(r ScanRequest, scan *Scan) ([]ScanPoint, error) {
	points, err := comm.FromRoot(m.World, func() ([]ScanPoint, error) {
		var last Scan
		if readJSON(filepath.Join(scan.Dir, scanFile), &last) != nil || last.Key != scan.Key {
			return nil, nil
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
	unsafe := regexp.MustCompile(`[^\pL\pN.+-]+`)
	for _, value := range r.Values {
		if x, err := strconv.ParseFloat(value, 64); err == nil && strings.Contains(value, ".") {
			value = strconv.FormatFloat(x, 'f', -1, 64) // 1.0 is 1
		}
		point := ScanPoint{Value: value, Folder: name + "_" + strings.Trim(unsafe.ReplaceAllString(value, "_"), "_")}
		if i := slices.IndexFunc(scan.Points, func(p ScanPoint) bool { return strings.EqualFold(p.Folder, point.Folder) }); i >= 0 {
			return nil, badRequest{fmt.Errorf("the values %s and %s would share the folder %s", scan.Points[i].Value, value, point.Folder)}
		}
		job, err := m.scanJob(r, scan, &point)
		if err != nil {
			return nil, err
		}
		if !comm.Any(m.World, m.root() && occupant(job.Output.Dir) != "") {
			if err := m.newSession(job, options).admit(); err != nil {
				return nil, err
			}
		}
		scan.Points = append(scan.Points, point)
	}
	return scan, m.OnRoot(func() error {
		if held := occupant(scan.Dir); held != "" {
			return badRequest{fmt.Errorf("%s holds a run, not a scan: choose another folder with --out", scan.Dir)}
		}
		return nil
	})
}

// warmStart returns the setting that starts a job from the previous one, or "". A
// run that has begun keeps the start that it had, whichever value comes before it now.
func (m *Machine) warmStart(job, previous *params.Job, key string) (string, error) {
	trains := job.NeedsTraining() && job.Train.Init == "" && job.Train.Method != params.TrainNone
	chains := job.Sample.Method.Local() && job.Sample.Start != params.StartFromFile
	text, err := m.readOptional(job.Output.Dir, jobFile)
	if err != nil {
		return "", err
	}
	if text != nil {
		stored, err := params.Parse(filepath.Join(job.Output.Dir, jobFile), text, nil)
		switch {
		case err != nil:
			return "", err
		case trains && stored.Train.Init != "":
			return "train.init=" + strconv.Quote(stored.Train.Init), nil
		case chains && stored.Sample.Start == params.StartFromFile:
			return "sample.start=" + strconv.Quote(stored.Sample.StartFile), nil
		}
		return "", nil
	}
	coupling := slices.Contains([]string{"theory.beta", "theory.action", "theory.m2", "theory.lambda", "theory.coefficients"}, key)
	switch {
	case previous == nil:
	case trains && (coupling || key == "lattice.size" && job.Lattice.Dim() == previous.Lattice.Dim()):
		return "train.init=" + strconv.Quote(filepath.Join(previous.Output.Dir, modelFile)), nil
	case chains && coupling:
		path := filepath.Join(previous.Output.Dir, lastFile)
		if written, err := m.writeLastChain(previous, path); err != nil || written {
			return "sample.start=" + strconv.Quote(path), err
		}
	}
	return "", nil
}

// writeLastChain writes the first chain of a finished run from its checkpoint, if that is still there. Collective.
func (m *Machine) writeLastChain(job *params.Job, path string) (written bool, err error) {
	s := m.newSession(job, Options{Sample: true})
	s.folder = &folder{Machine: m, dir: job.Output.Dir}
	saved, err := readCheckpoint(m.World, s.folder.path(checkpointFile))
	if saved == nil {
		return false, err
	}
	s.saved = *saved
	e, err := s.newEnsemble()
	if err != nil {
		return false, err
	}
	defer e.team.Close()
	if err := s.restore(e); err != nil {
		return false, err
	}
	if member, place, here := e.team.Holder(0); here {
		_, U := e.sampler.Chains()
		options := config.Options{Shape: s.job.Shape(), Format: fileformat.NPY, Overwrite: true, Threads: m.Threads}
		err = e.write(path, options, member, U[member], sampler.Held{Sample: place})
	}
	return true, comm.Agree(m.World, err)
}

func (s *Scan) store() error {
	stored := Scan{Format: s.Format, Key: s.Key}
	for _, p := range s.Points {
		stored.Points = append(stored.Points, ScanPoint{Value: p.Value, Folder: p.Folder})
	}
	text, err := json.MarshalIndent(stored, "", " ")
	return cmp.Or(err, atomicfile.WriteFile(filepath.Join(s.Dir, scanFile), append(text, '\n')))
}

// IsScan reports whether a folder holds a scan.
func IsScan(dir string) bool {
	return exists(filepath.Join(dir, scanFile))
}

// HoldsResults reports whether a folder is that of a run or a scan.
func HoldsResults(dir string) bool { return occupant(dir) != "" || IsScan(dir) }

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
