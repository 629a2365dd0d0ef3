package run

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"latflow/io/atomicfile"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/analysis"
	"latflow/params"
)

// filesFile lists, in the folder of a measured ensemble, the file of each index.
const filesFile = "files.csv"

// MeasureEnsemble measures files in numeric order, reports each on rank 0, and analyses them into a folder.
// The job, if not nil, names their theory. The summary is nil on other ranks than 0. Collective.
func (m *Machine) MeasureEnsemble(paths []string, dir string, job *params.Job, options MeasureOptions, report func(Measurement) error) (*analysis.Summary, error) {
	paths = m.withoutSidecars(paths)
	files, headers, err := m.survey(paths, job)
	if err != nil {
		return nil, err
	}
	shape := headers[0].Shape
	out := &folder{Machine: m, dir: dir}
	vacant := func() error { return m.OnRoot(func() error { return out.checkVacant(files, options.Flow) }) }
	if err := cmp.Or(options.check(files.Paths[0], shape), vacant()); err != nil {
		return nil, err
	}
	if err := out.acquire(options.Progress); err != nil {
		return nil, err
	}
	defer out.close()
	if err := vacant(); err != nil {
		return nil, err
	}

	meter := &fileMeter{MeasureOptions: options, reader: reader{Machine: m}, ensemble: true}
	defer meter.close()
	var history, checks *table.Table
	wilsonFlow := table.New(wilsonFlowColumns()...)
	options.Progress.Stage("measuring", 0, len(paths))
	for index, path := range files.Paths {
		result, err := meter.measure(path, headers[index])
		if err != nil {
			return nil, err
		}
		options.Progress.Advance(index + 1)
		err = m.OnRoot(func() error {
			names, row := []string{"index", "chain"}, []float64{float64(index), float64(files.Chains[index])}
			for i, name := range result.Names {
				if name != linkTraceName {
					names, row = append(names, name), append(row, result.Values[i])
				}
			}
			history = cmp.Or(history, table.New(names...))
			history.Append(row...)
			if meter.flux != nil {
				checks = cmp.Or(checks, table.New(append([]string{"index"}, meter.flux.Names()...)...))
				checks.Append(append([]float64{float64(index)}, result.flux...)...)
			}
			for _, p := range result.Flow {
				wilsonFlow.Append(float64(index), p.T, p.Energy, p.Q)
			}
			return report(result)
		})
		if err != nil {
			return nil, err
		}
	}

	facts := runfolder.Facts{Method: "files", Theory: cmp.Or(files.Theory, shape.Group()+" files"), Size: shape.Size,
		Ranks: m.World.Size(), Threads: m.Threads, Seconds: meter.seconds, Fault: files.Fault}
	if shape.N > 0 {
		facts.Group = shape.Group()
	}
	if job != nil && m.root() {
		describeJob(&facts, job)
		facts.Method, facts.ExactLogZ = "files", nil
	}
	facts.FlowAuto = options.FlowAuto
	var summary *analysis.Summary
	err = out.change(func() (err error) {
		if !files.Settled {
			facts.Fault = cmp.Or(facts.Fault, separateHistory(history))
		}
		if err = out.storeEnsemble(files, runfolder.Tables{historyFile: history, wilsonFlowFile: wilsonFlow, checksFile: checks}); err == nil {
			summary, err = summarize(dir, facts, nil)
		}
		return err
	})
	return summary, err
}

// survey arranges the files, and refuses them unless their headers are those of one ensemble. Collective.
func (m *Machine) survey(paths []string, job *params.Job) (files series, headers []config.Header, err error) {
	if files, err = m.shareSeries(paths); err != nil {
		return files, nil, err
	}
	var shape config.Shape
	for i, path := range files.Paths {
		header, err := m.readHeader(path)
		if err != nil {
			return files, nil, err
		}
		// A cold start of U(N) looks like SU(N).
		if headers = append(headers, header); i == 0 || header.GroupInferred && !header.Shape.Special && header.Shape.N == shape.N && slices.Equal(header.Shape.Size, shape.Size) {
			shape = header.Shape
		}
	}
	if job != nil {
		theory := theoryName(job.Theory)
		if cmp.Or(files.Theory, theory) != theory {
			return files, nil, badRequest{fmt.Errorf("%s has %s, but the files' run has %s", job.File, theory, files.Theory)}
		}
		files.Theory, shape = theory, job.Shape()
	}
	for i, path := range files.Paths {
		if err := headers[i].Match(shape); err != nil {
			return files, nil, badRequest{fmt.Errorf("%s does not belong to the ensemble: %w", path, err)}
		}
		headers[i].Shape = shape
	}
	return files, headers, nil
}

// checkVacant refuses a folder with results, unless they are measurements that the new ones include.
func (f *folder) checkVacant(files series, flowing bool) error {
	old, ours := f.measuredFiles()
	if err := keepForeign(f.dir, filesFile, ours); err != nil {
		return err
	}
	name := occupant(f.dir)
	if name == "" && !ours {
		return nil
	}
	refusal := func(holds string) error {
		return badRequest{fmt.Errorf("%s holds %s, and is left as it is: choose another folder with --out", f.dir, holds)}
	}
	if !ours || name == jobFile {
		return refusal(name)
	}
	sorted := slices.Sorted(slices.Values(files.Real))
	for _, path := range old {
		if _, included := slices.BinarySearch(sorted, path); !included {
			return refusal("measurements of other files")
		}
	}
	if _, err := os.Stat(f.path(wilsonFlowFile)); err == nil && !flowing {
		return refusal("Wilson flows")
	}
	return nil
}

// measuredFiles returns the paths in the folder's list, and whether that is one that storeEnsemble wrote.
func (f *folder) measuredFiles() (paths []string, ours bool) {
	if !marked(f.path(filesFile), "index,file") {
		return nil, false
	}
	text, _ := os.ReadFile(f.path(filesFile)) // what cannot be read is not ours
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

func (f *folder) storeEnsemble(files series, t runfolder.Tables) error {
	if err := atomicfile.WriteFile(f.path(filesFile), listFiles(files.Real)); err != nil {
		return err
	}
	for name, table := range t {
		if table.Len() == 0 {
			continue
		}
		text, err := tableText(table)
		if err == nil {
			err = atomicfile.WriteFile(f.path(name), text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
