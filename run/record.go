package run

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/coupling"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/io/model"
	"latflow/io/runfolder"
	"latflow/io/state"
	"latflow/io/table"
	"latflow/measure/analysis"
	"latflow/params"
)

// A Record is what a folder holds that can be drawn. What a run does not have is nil.
type Record struct {
	Dir      string
	Summary  *analysis.Summary
	Tables   runfolder.Tables
	Training *table.Table
	// Coefficients are those of a continuous flow, the largest first.
	Coefficients []Coefficient
	Pictures     []Picture
	// Angles are the eigen-angles of samples of a flow of one matrix, with the weights of their samples.
	Angles, AngleWeights []float64
}

// A Coefficient is c(t) of one term, at equal steps from t = 0 to 1.
type Coefficient struct {
	Term   string
	Values []float64
}

// A Picture is a scalar field on part of an x-y plane, by row.
type Picture struct {
	Name   string
	Values [][]float64
}

const (
	pictures    = 3
	pictureSide = 48
)

// SummaryIsNewer reports whether a folder has a summary.json, and no file of the given name that is as recent.
func SummaryIsNewer(dir, name string) bool {
	summary, err := os.Stat(filepath.Join(dir, summaryFile))
	if err != nil {
		return false
	}
	other, err := os.Stat(filepath.Join(dir, name))
	return err != nil || other.ModTime().Before(summary.ModTime())
}

// ReadTraining returns a folder's train.csv, or nil if it has none.
func ReadTraining(dir string) (*table.Table, error) {
	table, err := readTable(filepath.Join(dir, trainingFile), allRows)
	return table, ignoreMissing(err)
}

// ReadRecord reads the folder of a summary.
func ReadRecord(summary *analysis.Summary) (r *Record, err error) {
	r = &Record{Dir: summary.Name, Summary: summary}
	tables := runfolder.Tables{}
	if tables[historyFile], err = readTable(filepath.Join(r.Dir, historyFile), summary.Drawn()); err != nil {
		return nil, err
	}
	// A run that has not ended may be in the middle of a line, and then goes without that plot.
	tables[wilsonFlowFile], _ = readTable(filepath.Join(r.Dir, wilsonFlowFile), allRows)
	if r.Tables, err = analysis.Discard(tables, summary.Discard); err != nil {
		return nil, err
	}
	if r.Training, err = ReadTraining(r.Dir); err != nil {
		return nil, err
	}
	file, err := readModel(filepath.Join(r.Dir, modelFile))
	switch {
	case file == nil && r.Tables[historyFile].Column("phi2") != nil:
		err = cmp.Or(ignoreMissing(err), r.addChains())
	case file == nil:
	case file.Flow.Kind == string(params.Luscher):
		err = r.addCoefficients(file)
	case file.Theory.Kind != string(params.Gauge):
		err = r.addSamples(file)
	}
	return r, ignoreMissing(err)
}

func (r *Record) addCoefficients(file *model.File) error {
	const points = 51
	group, err := params.ParseGroup(file.Theory.Group)
	if err != nil {
		return err
	}
	m, err := decodeLuscher(action.Algebra(file.Theory.Dimensions, group), file.Flow)
	if err != nil {
		return err
	}
	for _, term := range m.Terms {
		r.Coefficients = append(r.Coefficients, Coefficient{term.String(), make([]float64, points)})
	}
	c := make([]float64, len(m.Terms))
	for point := range points {
		m.Coefficients(float64(point)/(points-1), c)
		for i := range c {
			r.Coefficients[i].Values[point] = c[i]
		}
	}
	slices.SortStableFunc(r.Coefficients, func(a, b Coefficient) int { return cmp.Compare(floats.Norm(b.Values, 2), floats.Norm(a.Values, 2)) })
	return nil
}

func (r *Record) newPicture(name string) *corner {
	size := r.Summary.Size
	c := newCorner(size, min(size[1], pictureSide), min(size[0], pictureSide))
	r.Pictures = append(r.Pictures, Picture{name, c.rows})
	return c
}

// addChains takes pictures of φ from the checkpoint.
func (r *Record) addChains() error {
	file, err := state.Open(comm.Self(), filepath.Join(r.Dir, checkpointFile))
	if err != nil {
		return nil // the pictures are no reason to withhold the rest
	}
	defer file.Close()
	var parts []state.Part
	for chain := range min(file.Count, pictures) {
		parts = append(parts, state.Part{Index: chain, Block: r.newPicture(fmt.Sprint("The last configuration of chain ", chain))})
	}
	if file.Read(parts, 1) != nil {
		r.Pictures = nil
	}
	return nil
}

// addSamples draws from a coupling flow of φ⁴ or of one matrix.
func (r *Record) addSamples(file *model.File) error {
	const key, angles = 1, 20_000
	flow, err := decodeCoupling(file)
	if err != nil {
		return err
	}
	if job, err := params.Load(filepath.Join(r.Dir, jobFile), nil); err == nil && flow.Theory.Kind == coupling.Matrix {
		flow.Theory.Beta, flow.Theory.Coefficients = job.Theory.Beta, job.Theory.Coefficients
	}
	worker, err := coupling.NewWorker(flow, r.Summary.Size, "")
	if err != nil {
		return err
	}
	if flow.Theory.Kind == coupling.Phi4 {
		values := make([]float64, worker.Reals())
		for i := range pictures {
			worker.Draw(key, uint32(i), values)
			eachRow(decomp.NewLattice(r.Summary.Size...), values, r.newPicture("A sample of the flow").WriteRow)
		}
		return nil
	}
	for i := 0; len(r.Angles) < angles; i++ {
		logW := worker.Draw(key, uint32(i), nil).LogWeight()
		for _, angle := range worker.Angles() {
			r.Angles, r.AngleWeights = append(r.Angles, math.Remainder(angle, 2*math.Pi)), append(r.AngleWeights, logW)
		}
	}
	largest := slices.Max(r.AngleWeights)
	for i, logW := range r.AngleWeights {
		r.AngleWeights[i] = math.Exp(logW - largest)
	}
	return nil
}
