package run

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"latflow/params"
)

// A folder may hold its user's files beside ours. Those under our names are told from ours by their text.

// The files that are drawn from results.
const (
	ReportFile = "report.html"
	ScanTable  = "scan.csv"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// marked reports whether a regular file has a text near its start.
func marked(path, mark string) bool {
	const start = 1 << 16 // far more than a title or a key, which may come first
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, start)) // what cannot be read shows no mark
	return bytes.Contains(text, []byte(mark))
}

// keepForeign refuses a folder in which a name is taken by something that is not ours.
func keepForeign(dir, name string, ours bool) error {
	if ours || !exists(filepath.Join(dir, name)) {
		return nil
	}
	return badRequest{fmt.Errorf("%s holds a %s that latflow did not write, and would replace it: move that, or choose another folder with --out", dir, name)}
}

// CheckReport refuses a folder whose report.html is not ours, or that has no room for plots.
func CheckReport(dir string) error {
	const style = "figure svg { width: 100%; height: auto; max-height: 20rem; font-family: serif; }" // of every report
	plots, err := os.Stat(filepath.Join(dir, "plots"))
	return cmp.Or(keepForeign(dir, ReportFile, marked(filepath.Join(dir, ReportFile), style)), keepForeign(dir, "plots", err == nil && plots.IsDir()))
}

// CheckScanReport is CheckReport for scans, which have a table too.
func CheckScanReport(dir string) error {
	const columns = ",scan,samples,acceptance,ess,"
	return cmp.Or(CheckReport(dir), keepForeign(dir, ScanTable, marked(filepath.Join(dir, ScanTable), columns)))
}

// CheckResults refuses a folder in which a run's summary and report would replace something else.
func CheckResults(dir string) error {
	var keys map[string]any
	damage := readJSON(filepath.Join(dir, summaryFile), &keys) // a damaged summary is made again
	return cmp.Or(keepForeign(dir, summaryFile, damage != nil || keys["format"] != nil && keys["thermalization"] != nil), CheckReport(dir))
}

// occupant names a file that the folder holds and that a run would write, or is "".
func occupant(dir string) string {
	for _, name := range runFiles() {
		if exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

// holdsRun reports whether a folder is that of a run, or of measured files.
func holdsRun(dir string) bool {
	_, err := ReadSummary(dir)
	return err == nil || marked(filepath.Join(dir, jobFile), params.StoredHeader) || exists(filepath.Join(dir, checkpointFile))
}

// IsScan reports whether a folder holds a scan.
func IsScan(dir string) bool {
	var scan Scan
	return readJSON(filepath.Join(dir, scanFile), &scan) == nil && scan.Format > 0 && scan.Key != "" && len(scan.Points) > 0
}

// HoldsResults reports whether a folder is that of a run or a scan.
func HoldsResults(dir string) bool { return holdsRun(dir) || IsScan(dir) }
