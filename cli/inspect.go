package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/flow"
	"latflow/internal/finite"
	"latflow/io/config"
	"latflow/measure/analysis"
	"latflow/measure/archive"
	"latflow/measure/interleaving"
	"latflow/measure/stats"
	"latflow/params"
)

type inspectCommand struct {
	Model string   `arg:"" name:"MODEL" help:"A model file, or the name of a ready model."`
	Files []string `arg:"" name:"FILE" optional:"" help:"Configuration files. For the ESS, samples of the model's target."`
}

func (c *inspectCommand) Run(a *app) error {
	path := c.Model
	if info, err := os.Stat(path); err == nil && !info.IsDir() && params.IsBuiltin(path) {
		path = "./" + path // a file goes before a ready model
	}
	result, err := a.inspect(path, c.Files)
	if err != nil {
		return err
	}
	return a.print(result)
}

func (m *inspection) WriteText(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: a %s flow for %s", m.Model, m.Kind, m.Theory)
	if m.Dimensions > 0 {
		fmt.Fprintf(&text, ", in %dD", m.Dimensions)
	}
	fmt.Fprintf(&text, "\n%d parameters; training: %s", m.Parameters, m.Training.Method)
	if m.Training.Size != nil {
		fmt.Fprintf(&text, ", on %v", m.Training.Size)
	}
	if m.Training.CoreSeconds > 0 {
		fmt.Fprintf(&text, ", %.1f core-seconds", m.Training.CoreSeconds)
	}
	text.WriteString("\n" + m.Text)
	m.writeFiles(&text)
	_, err := io.WriteString(w, text.String())
	return err
}

func (m *inspection) writeFiles(w io.Writer) {
	if m.Files == nil {
		return
	}
	fmt.Fprintf(w, "\n%16s%16s  file\n", "log q", "log w")
	for _, d := range m.Files {
		fmt.Fprintf(w, "%16.6f%16.6f  %s\n", d.LogQ, d.LogWeight, d.File)
	}
	switch {
	case m.ESSError != nil:
		fmt.Fprintf(w, "\nESS seen from these %d files: %v\n", len(m.Files), &analysis.Result{Mean: m.ESS, Error: m.ESSError})
	case m.ESS != nil:
		fmt.Fprintf(w, "\nESS seen from these %d files: %.3f, from too few independent ones for an error\n", len(m.Files), *m.ESS)
	case len(m.Files) > 1:
		fmt.Fprintln(w, "\nno ESS:", m.NoESS)
	}
}

// An inspection says what a model holds, and how it weighs some configurations.
type inspection struct {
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

	Files []density `json:"files,omitempty"`
	// ESS is 1/(⟨w⟩⟨1/w⟩) over the files, which is the model's ESS if they are samples of its target.
	// It needs two files of one size, and its error needs enough of them.
	ESS      *float64 `json:"ess,omitempty"`
	ESSError *float64 `json:"ess_error,omitempty"`
	// NoESS says why several files give none.
	NoESS string `json:"no_ess,omitempty"`
}

// A density is what a model says of one file.
type density struct {
	fileFacts
	flow.Weight
}

// inspect describes a model, and weighs configuration files with it.
func (a *app) inspect(path string, paths []string) (*inspection, error) {
	stored, err := flow.Open(a.World, path)
	if err != nil {
		return nil, err
	}
	file := stored.File
	result := &inspection{Model: path, Kind: file.Flow.Kind, Theory: stored.Theory.String(), Dimensions: file.Theory.Dimensions, Group: file.Theory.Group, Beta: file.Theory.Beta}
	result.Training.Method, result.Training.Size, result.Training.CoreSeconds = file.Training.Method, file.Training.Size, file.Training.Cost()
	if result.Description, err = stored.Describe(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if from := file.Theory.PriorBeta; from != 0 {
		if result.Theory += fmt.Sprint(", from beta = ", from); len(paths) > 0 {
			return nil, params.Usage("%s starts from beta = %v, and only a flow from the Haar measure gives the density of a file", path, from)
		}
	}
	paths = a.newReader().WithoutSidecars(paths)
	if stored.Whole() {
		err = a.OnRoot(func() (err error) {
			result.Files, err = weigh(a.On(comm.Self()).NewReader(a.hints), stored, paths, a.progress)
			return err
		})
	} else {
		result.Files, err = weigh(a.newReader(), stored, paths, a.progress)
	}
	if err == nil && a.Root() && len(paths) > 1 {
		result.addESS(paths)
	}
	return result, err
}

// weigh returns what a model says of each file.
func weigh(r *archive.Reader, model flow.Model, paths []string, progress *progress) (densities []density, err error) {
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
			if err == nil && !finite.All(w.LogWeight, w.Error) {
				err = errors.New("the flow back from it does not stay finite")
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			densities = append(densities, density{describe(path, headers[i]), w})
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
func (m *inspection) addESS(paths []string) {
	files, err := archive.Arrange(paths, config.Hints{})
	switch {
	case slices.ContainsFunc(m.Files, func(d density) bool { return !slices.Equal(d.Size, m.Files[0].Size) }):
		m.NoESS = "the files differ in size"
	case err != nil:
		m.NoESS = err.Error()
	case files.Theory != "" && files.Theory != m.Theory:
		m.NoESS = "the files are not samples of the model's target, but of " + files.Theory
	default:
		weights := map[string]float64{}
		for _, d := range m.Files {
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
		if m.ESS, m.ESSError = stats.TargetESS(logW); files.Fault != "" || fault != "" {
			m.ESSError = nil
		}
	}
}
