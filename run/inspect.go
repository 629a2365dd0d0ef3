package run

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/io/config"
	"latflow/io/model"
	"latflow/measure/stats"
	"latflow/params"
)

// An Inspection says what a model holds, and how it weighs some configurations.
type Inspection struct {
	Model      string  `json:"model"`
	Kind       string  `json:"kind"`
	Theory     string  `json:"theory"`
	Dimensions int     `json:"dimensions"`
	Group      string  `json:"group,omitempty"`
	Beta       float64 `json:"beta"`
	Parameters int     `json:"parameters"`
	Training   struct {
		Method      string  `json:"method"`
		Size        []int   `json:"size,omitempty"`
		CoreSeconds float64 `json:"core_seconds"`
	} `json:"training"`

	// One of these is set, by the kind of flow.
	*LuscherFacts
	*CouplingFacts

	Files []Density `json:"files,omitempty"`
	// ESS is 1/(⟨w⟩⟨1/w⟩) over the files, which is the model's ESS if they are samples of its target.
	// It needs two files of one size, and its error needs enough of them.
	ESS      *float64 `json:"ess,omitempty"`
	ESSError *float64 `json:"ess_error,omitempty"`
	// NoESS says why several files give none.
	NoESS string `json:"no_ess,omitempty"`
}

// A Density is what a model says of one configuration. The weight is for the theory that it was trained for.
type Density struct {
	FileFacts
	LogQ      float64 `json:"log_q"`
	LogWeight float64 `json:"log_weight"`
	// Error estimates that of both, if the flow is integrated.
	Error float64 `json:"integration_error,omitempty"`
}

// An inspector is one kind of flow, as Inspect uses it.
type inspector interface {
	// describe adds what is particular to the kind.
	describe(into *Inspection)
	// check refuses a configuration that the model does not apply to.
	check(shape config.Shape) error
	// bind sets up a function that weighs the first sample of U, and may change it.
	bind(space *action.Space) func(U action.Field) (Density, error)
}

func newInspector(file *model.File) (inspector, error) {
	switch params.FlowKind(file.Flow.Kind) {
	case params.Luscher:
		return newLuscherInspector(file)
	case params.Coupling:
		return newCouplingInspector(file)
	}
	return nil, fmt.Errorf("this version cannot inspect a flow of the kind %q", file.Flow.Kind)
}

// Inspect describes a model, and weighs configuration files with it. The result is complete on rank 0. Collective.
func (m *Machine) Inspect(path string, files []string, progress Progress) (*Inspection, error) {
	file, err := m.shareModel(path)
	if err != nil {
		return nil, err
	}
	flow, err := newInspector(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	files = m.withoutSidecars(files)
	result := &Inspection{Model: path, Kind: file.Flow.Kind, Dimensions: file.Theory.Dimensions, Group: file.Theory.Group, Beta: file.Theory.Beta}
	result.Training.Method, result.Training.Size = file.Training.Method, file.Training.Size
	result.Training.CoreSeconds = file.Training.Cost()
	flow.describe(result)
	if from := file.Theory.PriorBeta; from != 0 {
		if result.Theory += fmt.Sprint(", from beta = ", from); len(files) > 0 {
			return nil, badRequest{fmt.Errorf("%s starts from beta = %v, and only a flow from the Haar measure gives the density of a file", path, from)}
		}
	}
	if result.CouplingFacts == nil {
		result.Files, err = m.weigh(flow, files, progress)
	} else { // a coupling flow takes a whole lattice
		alone := *m
		alone.World = comm.Self()
		err = m.OnRoot(func() (err error) {
			result.Files, err = alone.weigh(flow, files, progress)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	if m.root() && len(files) > 1 {
		result.addESS(files)
	}
	return result, nil
}

func (m *Machine) weigh(flow inspector, paths []string, progress Progress) (densities []Density, err error) {
	headers := make([]config.Header, len(paths))
	for i, path := range paths {
		if headers[i], err = m.readHeader(path); err != nil {
			return nil, err
		}
		if err := flow.check(headers[i].Shape); err != nil {
			return nil, badRequest{fmt.Errorf("%s: %w", path, err)}
		}
	}
	var weigh func(action.Field) (Density, error)
	r := reader{Machine: m, prepare: func(space *action.Space) { weigh = flow.bind(space) }}
	defer r.close()
	for i, path := range paths {
		if i == 0 {
			progress.Stage("flowing back", 0, len(paths))
		}
		keep := func(d Density, err error) error {
			if err == nil && math.IsNaN(d.LogWeight-d.LogWeight+d.Error-d.Error) {
				err = errors.New("the flow back from it does not stay finite")
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			d.FileFacts = describeFile(path, headers[i])
			densities = append(densities, d)
			return nil
		}
		if c, ok := flow.(*couplingInspector); ok && len(headers[i].Shape.Size) == 0 {
			err = keep(c.weighMatrix(path))
		} else {
			err = r.read(path, headers[i].Shape, func(h *holder, _ reading) error {
				h.space.Unitarize(h.U)
				return keep(weigh(h.U))
			})
		}
		if err != nil {
			return nil, err
		}
		progress.Advance(i + 1)
	}
	return densities, nil
}

// addESS takes the files in the order of their Markov chains.
func (r *Inspection) addESS(paths []string) {
	files, err := arrange(paths, config.Hints{})
	switch {
	case slices.ContainsFunc(r.Files, func(d Density) bool { return !slices.Equal(d.Size, r.Files[0].Size) }):
		r.NoESS = "the files differ in size"
	case err != nil:
		r.NoESS = err.Error()
	case files.Theory != "" && files.Theory != r.Theory:
		r.NoESS = "the files are not samples of the model's target, but of " + files.Theory
	default:
		weights := map[string]float64{}
		for _, d := range r.Files {
			weights[d.File] = d.LogWeight
		}
		var column []float64
		for _, path := range files.Paths {
			column = append(column, weights[path])
		}
		chains, fault := separateChains(files.Chains, [][]float64{column})
		logW := make(stats.Series, slices.Max(chains)+1)
		for i, chain := range chains {
			logW[chain] = append(logW[chain], column[i])
		}
		if r.ESS, r.ESSError = targetESS(logW); files.Fault != "" || fault != "" {
			r.ESSError = nil
		}
	}
}

func targetESS(logW stats.Series) (ess, essError *float64) {
	inverse := logW.Map(func(x float64) float64 { return -x })
	estimate, verdict := stats.Diagnose(stats.Derive(func(logMeans []float64) float64 { return math.Exp(-logMeans[0] - logMeans[1]) },
		stats.NewWeights(logW).LogZ(), stats.NewWeights(inverse).LogZ()))
	if verdict != stats.Sound {
		return &estimate.Mean, nil
	}
	return &estimate.Mean, &estimate.Error
}
