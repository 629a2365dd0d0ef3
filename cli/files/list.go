package files

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"latflow/io/runfolder"
	"latflow/measure/archive"
	"latflow/params"
)

// listFile lists, in the folder of a measured ensemble, the file of each index.
const listFile = "files.csv"

// checkVacant refuses a folder with results, unless they are measurements that the new ones include.
func checkVacant(dir string, files archive.Series, section params.Measure) error {
	old, ours := measuredFiles(dir)
	if err := runfolder.KeepForeign(dir, listFile, ours); err != nil {
		return err
	}
	name := runfolder.Occupant(dir)
	if name == "" && !ours {
		return nil
	}
	refusal := func(holds string) error {
		return params.Usage("%s holds %s, and is left as it is: choose another folder with --out", dir, holds)
	}
	if !ours || name == runfolder.JobFile {
		return refusal(name)
	}
	sorted := slices.Sorted(slices.Values(files.Real))
	for _, path := range old {
		if _, included := slices.BinarySearch(sorted, path); !included {
			return refusal("measurements of other files")
		}
	}
	if runfolder.Exists(filepath.Join(dir, runfolder.WilsonFlowFile)) && section.FlowStep == 0 {
		return refusal("Wilson flows")
	}
	return nil
}

// measuredFiles returns the paths in the folder's list, and whether that is one that MeasureEnsemble wrote.
func measuredFiles(dir string) (paths []string, ours bool) {
	if !runfolder.Marked(filepath.Join(dir, listFile), "index,file") {
		return nil, false
	}
	text, _ := os.ReadFile(filepath.Join(dir, listFile)) // what cannot be read is not ours
	records, _ := csv.NewReader(bytes.NewReader(text)).ReadAll()
	for _, record := range records[min(len(records), 1):] {
		paths = append(paths, record[len(record)-1])
	}
	return paths, len(paths) > 0 && !slices.ContainsFunc(paths, filepath.IsLocal) && bytes.Equal(text, listFiles(paths))
}

// listFiles takes absolute paths, so no spreadsheet takes one for a formula.
func listFiles(paths []string) []byte {
	records := [][]string{{"index", "file"}}
	for index, path := range paths {
		records = append(records, []string{strconv.Itoa(index), path})
	}
	var list bytes.Buffer
	_ = csv.NewWriter(&list).WriteAll(records) // a Buffer cannot fail
	return list.Bytes()
}
