package files

import (
	"cmp"
	"slices"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/analysis"
	"latflow/measure/archive"
	"latflow/measure/interleaving"
	"latflow/measure/results"
	"latflow/params"
	"latflow/run"
)

// MeasureEnsemble measures files in numeric order, reports each on rank 0, and analyses them into a folder.
// The job, if not nil, names their theory.
func (d Desk) MeasureEnsemble(paths []string, dir string, job *params.Job, section params.Measure, progress run.Progress, report func(Measurement) error) (*analysis.Summary, error) {
	f := &meter{Reader: d.NewReader(d.Hints), section: section, ensemble: true, chosen: map[string]float64{}}
	defer f.Close()
	files, headers, err := d.survey(f.Reader, f.WithoutSidecars(paths), job)
	if err != nil {
		return nil, err
	}
	shape, out := headers[0].Shape, runfolder.New(d.World, dir)
	vacant := func() error { return d.OnRoot(func() error { return checkVacant(dir, files, section) }) }
	if err := cmp.Or(checkShape(files.Paths[0], shape, section), vacant()); err != nil {
		return nil, err
	}
	if err := out.Acquire(progress.Note); err != nil {
		return nil, err
	}
	defer out.Close()
	if err := vacant(); err != nil {
		return nil, err
	}
	tables, err := f.tabulate(files, headers, progress, report)
	if err != nil {
		return nil, err
	}
	var summary *analysis.Summary
	err = out.Change(func() (err error) {
		facts := runfolder.Facts{Theory: cmp.Or(files.Theory, shape.Group()+" files"), Size: shape.Size, Ranks: d.World.Size(), Threads: d.Threads, Seconds: f.seconds, Fault: files.Fault}
		if shape.N > 0 {
			facts.Group = shape.Group()
		}
		if job != nil {
			results.DescribeJob(&facts, job)
		}
		facts.Method, facts.ExactLogZ, facts.FlowAuto = "files", nil, section.FlowAuto
		if !files.Settled {
			facts.Fault = cmp.Or(facts.Fault, interleaving.SeparateHistory(tables[runfolder.HistoryFile]))
		}
		if err = cmp.Or(atomicfile.WriteFile(out.Path(listFile), listFiles(files.Real)), tables.Write(dir)); err == nil {
			summary, err = results.Summarize(dir, facts, nil)
		}
		return err
	})
	return summary, err
}

// tabulate measures all files, and gives rank 0 the tables that a run would have written.
func (f *meter) tabulate(files archive.Series, headers []config.Header, progress run.Progress, report func(Measurement) error) (runfolder.Tables, error) {
	tables := runfolder.Tables{}
	add := func(name string, columns []string, index int, values []float64) {
		if tables[name] == nil {
			tables[name] = table.New(append([]string{"index"}, columns...)...)
		}
		tables[name].Append(append([]float64{float64(index)}, values...)...)
	}
	progress.Stage("measuring", 0, len(files.Paths))
	for index, path := range files.Paths {
		result, err := f.measure(path, headers[index])
		if err != nil {
			return nil, err
		}
		progress.Advance(index + 1)
		err = comm.OnRoot(f.World, func() error {
			add(runfolder.HistoryFile, append([]string{"chain"}, result.Names...), index, append([]float64{float64(files.Chains[index])}, result.Values...))
			for _, o := range f.observables {
				for _, row := range result.Tables[o.Table] {
					add(o.Table, o.Columns, index, row)
				}
			}
			return report(result)
		})
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// survey arranges the files, and refuses them unless their headers are those of one ensemble. Collective.
func (d Desk) survey(r *archive.Reader, paths []string, job *params.Job) (files archive.Series, headers []config.Header, err error) {
	if files, err = comm.FromRoot(d.World, func() (archive.Series, error) { return archive.Arrange(paths, d.Hints) }); err != nil {
		return files, nil, params.Usage("%w", err)
	}
	var shape config.Shape
	for i, path := range files.Paths {
		header, err := r.Header(path)
		if err != nil {
			return files, nil, err
		}
		// A cold start of U(N) looks like SU(N).
		if headers = append(headers, header); i == 0 || header.GroupInferred && !header.Shape.Special && header.Shape.N == shape.N && slices.Equal(header.Shape.Size, shape.Size) {
			shape = header.Shape
		}
	}
	if job != nil {
		theory := job.Theory.String()
		if cmp.Or(files.Theory, theory) != theory {
			return files, nil, params.Usage("%s has %s, but the files' run has %s", job.File, theory, files.Theory)
		}
		files.Theory, shape = theory, job.Shape()
	}
	for i, path := range files.Paths {
		if err := headers[i].Match(shape); err != nil {
			return files, nil, params.Usage("%s does not belong to the ensemble: %w", path, err)
		}
		headers[i].Shape = shape
	}
	return files, headers, nil
}
