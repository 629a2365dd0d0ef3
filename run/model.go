package run

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"time"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/io/model"
	"latflow/params"
	"latflow/sampler"
)

// A flowModel is one kind of flow, as a run uses it. It is made from a job or
// from a file, and is by then known to fit the job's lattice. Its methods are collective.
type flowModel interface {
	// bind sets up the proposals of one member of a team. That works before training too, to size the job.
	bind(space *action.Space) sampler.Proposer
	// train fits the parameters, or returns ErrStopped after a checkpoint.
	train() (model.Training, error)
	// contents is the flow as it is stored.
	contents() model.Flow
	// calibrate does what depends on the lattice and the count, such as choosing the number of steps.
	calibrate() error
}

// prepareModel sets s.model, from the job's model file or, untrained, from its [flow].
func (s *session) prepareModel() (err error) {
	switch job := s.job; {
	case job.Sample.Method.Local():
	case job.Sample.Model != "":
		_, err := s.loadModel(job.Sample.Model)
		return s.blame("sample.model", err)
	case job.Flow.Kind == params.Coupling || job.Theory.Kind == params.Matrix:
		// For one matrix, no flow is the coupling flow before its training.
		s.model, err = s.newCoupling(0)
	case job.Flow.Kind == params.NoFlow:
		s.model = prior{}
	default:
		s.model, err = s.newLuscher()
	}
	return err
}

// loadModel sets s.model from a file. All ranks take the parameters from the same text, so they have the same bits.
func (s *session) loadModel(path string) (*model.File, error) {
	file, err := s.shareModel(path)
	if err != nil {
		return nil, err
	}
	want, have := s.modelTheory(), file.Theory
	switch {
	case have.Kind != want.Kind || have.Group != want.Group:
		err = fmt.Errorf("the model is for %s, and the job for %s", describeFields(have), describeFields(want))
	case have.Dimensions != want.Dimensions:
		err = fmt.Errorf("the model is for %d dimensions, and the job has %d", have.Dimensions, want.Dimensions)
	case file.Flow.Kind == string(params.Luscher) && have.Kind == string(params.Gauge):
		s.model, err = s.loadLuscher(file.Flow)
	case file.Flow.Kind == string(params.Coupling):
		s.model, err = s.loadCoupling(file)
	default:
		err = fmt.Errorf("this version has no flow of the kind %q", file.Flow.Kind)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// ModelIn is the path of a run folder's model.
func ModelIn(dir string) string { return filepath.Join(dir, modelFile) }

// readModel reads a file, or a ready model, on this rank.
func readModel(path string) (*model.File, error) {
	text, err := model.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseModel(path, text)
}

// shareModel has rank 0 read a model for all. Collective.
func (m *Machine) shareModel(path string) (*model.File, error) {
	text, err := m.fromRoot(func() ([]byte, error) { return model.ReadFile(path) })
	if err != nil {
		return nil, err
	}
	return parseModel(path, text)
}

func parseModel(path string, text []byte) (*model.File, error) {
	file, err := model.Unmarshal(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func describeFields(t model.Theory) string {
	switch params.TheoryKind(t.Kind) {
	case params.Phi4:
		return t.Kind
	case params.Matrix:
		return "one " + t.Group + " matrix"
	}
	return t.Group + " " + t.Kind + " fields"
}

func (s *session) modelTheory() model.Theory {
	t := s.job.Theory
	stored := model.Theory{Kind: string(t.Kind), Dimensions: s.lattice.Dims, Beta: t.Beta, PriorBeta: s.job.Prior.Beta, Action: string(t.Action),
		Coefficients: t.Coefficients, M2: t.M2, Lambda: t.Lambda}
	if t.Kind != params.Phi4 {
		stored.Group = t.Group.String()
	}
	return stored
}

// obtainModel makes the folder's model.lfm, by training or by copying, unless it is there already.
func (s *session) obtainModel() error {
	if !s.job.NeedsTraining() && s.job.Sample.Model == "" {
		return nil
	}
	found := comm.Any(s.World, s.root() && s.folder.has(modelFile))
	if !found {
		produce := s.trainModel
		if source := s.job.Sample.Model; source != "" {
			produce = func() ([]byte, error) { return s.fromRoot(func() ([]byte, error) { return model.ReadFile(source) }) }
		}
		text, err := produce()
		if err != nil {
			return err
		}
		if err := s.folder.write(modelFile, text); err != nil {
			return err
		}
	}
	file, err := s.loadModel(s.folder.path(modelFile))
	if err != nil {
		return err
	}
	if found && s.job.NeedsTraining() {
		s.Progress.Note("the folder has the model already, from %.1f s of training; to train anew, choose another folder with --out", file.Training.Seconds)
	}
	if !reflect.DeepEqual(file.Theory, s.modelTheory()) {
		s.Progress.Note("the model was trained for other couplings; the results stay exact, but the ESS may be low")
	}
	if s.job.NeedsTraining() {
		s.saved.Facts.Seconds.Train = file.Training.Seconds
	}
	if !params.IsBuiltin(s.job.Sample.Model) { // which cost the user nothing
		s.saved.Facts.CoreSeconds.Train = file.Training.Cost()
	}
	return nil
}

func sameModel(a, b []byte) bool {
	x, errX := model.Unmarshal(a)
	y, errY := model.Unmarshal(b)
	return errX == nil && errY == nil && reflect.DeepEqual(x.Flow, y.Flow)
}

func (s *session) trainModel() ([]byte, error) {
	facts := &s.saved.Facts
	facts.CoreSeconds.Train = cmp.Or(facts.CoreSeconds.Train, facts.Seconds.Train*float64(s.cores()))
	s.control.charge(&facts.Seconds.Train)
	training, err := s.model.train()
	if err != nil {
		return nil, err
	}
	s.control.charge(nil)
	s.saved.Training = nil
	s.settleCosts()
	milliseconds := func(seconds float64) float64 { return math.Round(1000*seconds) / 1000 }
	training.Seconds, training.Cores, training.CoreSeconds = milliseconds(facts.Seconds.Train), s.cores(), milliseconds(facts.CoreSeconds.Train)
	file := model.File{Theory: s.modelTheory(), Training: training, Flow: s.model.contents()}
	if err := s.folder.writeJob(s.job); err != nil {
		return nil, err
	}
	return s.fromRoot(file.Marshal)
}

// trainingTime is the time that training has taken so far, over all attempts.
func (s *session) trainingTime() time.Duration {
	s.control.settle()
	return time.Duration(s.saved.Facts.Seconds.Train * float64(time.Second))
}
