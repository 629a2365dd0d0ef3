package files

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/flow"
	"latflow/io/config"
	"latflow/measure/archive"
	"latflow/measure/interleaving"
	"latflow/measure/stats"
	"latflow/params"
	"latflow/run"
)

// An Inspection says what a model holds, and how it weighs some configurations.
type Inspection struct {
	Model      string  `json:"model"`
	Kind       string  `json:"kind"`
	Theory     string  `json:"theory"`
	Dimensions int     `json:"dimensions"`
	Group      string  `json:"group,omitempty"`
	Beta       float64 `json:"beta"`
	Training   struct {
		Method      string  `json:"method"`
		Size        []int   `json:"size,omitempty"`
		CoreSeconds float64 `json:"core_seconds"`
	} `json:"training"`

	flow.Description

	Files []Density `json:"files,omitempty"`
	// ESS is 1/(⟨w⟩⟨1/w⟩) over the files, which is the model's ESS if they are samples of its target.
	// It needs two files of one size, and its error needs enough of them.
	ESS      *float64 `json:"ess,omitempty"`
	ESSError *float64 `json:"ess_error,omitempty"`
	// NoESS says why several files give none.
	NoESS string `json:"no_ess,omitempty"`
}

// A Density is what a model says of one file.
type Density struct {
	Facts
	flow.Weight
}

// Inspect describes a model, and weighs configuration files with it.
func (d Desk) Inspect(path string, paths []string, progress run.Progress) (*Inspection, error) {
	stored, err := flow.Open(d.World, path)
	if err != nil {
		return nil, err
	}
	file := stored.File
	result := &Inspection{Model: path, Kind: file.Flow.Kind, Theory: stored.Theory.String(), Dimensions: file.Theory.Dimensions, Group: file.Theory.Group, Beta: file.Theory.Beta}
	result.Training.Method, result.Training.Size, result.Training.CoreSeconds = file.Training.Method, file.Training.Size, file.Training.Cost()
	if result.Description, err = stored.Describe(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if from := file.Theory.PriorBeta; from != 0 {
		if result.Theory += fmt.Sprint(", from beta = ", from); len(paths) > 0 {
			return nil, params.Usage("%s starts from beta = %v, and only a flow from the Haar measure gives the density of a file", path, from)
		}
	}
	paths = d.NewReader(d.Hints).WithoutSidecars(paths)
	if stored.Whole() {
		err = d.OnRoot(func() (err error) {
			result.Files, err = weigh(d.On(comm.Self()).NewReader(d.Hints), stored, paths, progress)
			return err
		})
	} else {
		result.Files, err = weigh(d.NewReader(d.Hints), stored, paths, progress)
	}
	if err == nil && d.Root() && len(paths) > 1 {
		result.addESS(paths)
	}
	return result, err
}

// weigh closes the reader.
func weigh(r *archive.Reader, model flow.Model, paths []string, progress run.Progress) (densities []Density, err error) {
	defer r.Close()
	headers := make([]config.Header, len(paths))
	for i, path := range paths {
		if headers[i], err = r.Header(path); err != nil {
			return nil, err
		}
		if err := model.Applies(headers[i].Shape); err != nil {
			return nil, params.Usage("%s: %w", path, err)
		}
	}
	var weigher func(action.Field) (flow.Weight, error)
	r.Prepare = func(space *action.Space) { weigher = model.Weigher(space) }
	for i, path := range paths {
		if i == 0 {
			progress.Stage("flowing back", 0, len(paths))
		}
		err = r.Read(path, headers[i].Shape, func(file archive.Loaded) error {
			if len(headers[i].Shape.Size) > 0 {
				file.Space.Unitarize(file.U)
			}
			w, err := weigher(file.U)
			if sum := w.LogWeight + w.Error; err == nil && (math.IsNaN(sum) || math.IsInf(sum, 0)) {
				err = errors.New("the flow back from it does not stay finite")
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			densities = append(densities, Density{describe(path, headers[i]), w})
			return nil
		})
		if err != nil {
			return nil, err
		}
		progress.Advance(i + 1)
	}
	return densities, nil
}

// addESS takes the files in the order of their Markov chains.
func (r *Inspection) addESS(paths []string) {
	files, err := archive.Arrange(paths, config.Hints{})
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
		chains, fault := interleaving.Separate(files.Chains, [][]float64{column})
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
