package run

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"strings"
	"time"

	"latflow/action"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/io/model"
	"latflow/params"
	"latflow/train"
)

func (m *luscherModel) train() (model.Training, error) {
	job := &m.job.Train
	if job.Method == params.TrainNone {
		return model.Training{Method: string(job.Method)}, nil
	}
	if job.Size == nil {
		job.Size = m.shrunk(max(map[int]int{2: 6, 3: 4, 4: 4}[m.lattice.Dims], m.plan.Model.MinExtent()))
	}
	spent, limit := m.trainingTime(), time.Duration(job.Minutes*float64(time.Minute))
	host := &trainingHost{vigil: m.keepVigil(spent.Seconds()), ends: time.Now().Add(limit - spent)}
	defer host.end()
	if err := host.restore(); err != nil {
		return model.Training{}, m.damaged(err)
	}
	m.plan.Key, m.plan.Limit, host.found = m.key().For("training"), limit, host.state.Kept()
	flow, err := train.Train(m.plan, host, &host.state)
	if err != nil {
		return model.Training{}, err
	}
	m.flow = flow
	var methods []string
	for _, method := range host.state.Methods {
		methods = append(methods, string(method))
	}
	if len(methods) == 0 {
		methods = []string{string(params.TrainNone)}
		m.Progress.Note("training found nothing better than the flow that it began with, within train.minutes")
	}
	return model.Training{Method: strings.Join(methods, ", "), Size: job.Size}, m.writeTrainingLog()
}

// A trainingHost serves package train within a run.
type trainingHost struct {
	*vigil
	state train.State
	found train.Kept // by this attempt
	ends  time.Time  // of train.minutes
}

func (h *trainingHost) restore() error {
	if h.saved.Training == nil {
		return nil
	}
	var data []byte
	if err := json.Unmarshal(h.saved.Training, &data); err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&h.state)
}

func (h *trainingHost) save() (err error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(&h.state); err != nil {
		return err
	}
	if h.saved.Training, err = json.Marshal(data.Bytes()); err != nil {
		return err
	}
	return h.saveCheckpoint(nil)
}

// Team splits the training lattices by sample, or by the job's grid if they are large enough for it.
func (h *trainingHost) Team() (*action.Team, error) {
	size, grid := h.job.Train.Size, h.job.Parallel.Grid
	w := workload{lattice: decomp.NewLattice(size...), samples: train.Chains, resident: true, grid: grid}
	for mu, ranks := range grid {
		if size[mu]%ranks != 0 || ranks > 1 && size[mu]/ranks < 4 {
			w.grid = nil
		}
	}
	return h.newTeam(w)
}

func (h *trainingHost) Fits(bytes float64) error { return h.checkMemory("flow.order", bytes) }

const trainingTicks = 100

func (h *trainingHost) Begin(name string) { h.Progress.Stage(name, 0, trainingTicks) }

func (h *trainingHost) Tick(fraction float64) error {
	h.Progress.Advance(int(trainingTicks * fraction))
	h.piece, h.control.advanced = time.Now(), h.control.advanced || h.state.Kept() != h.found
	return h.tick(nil, h.save)
}

func (h *trainingHost) Late(ahead time.Duration) bool {
	return comm.Any(h.World, time.Until(h.ends) < ahead)
}

func (h *trainingHost) Halted(ahead time.Duration) bool {
	return time.Until(h.ends) < ahead || h.halted()
}

// Log writes a long train.csv less often, since the file is replaced whole.
func (h *trainingHost) Log(r train.Report) error {
	if r.Iteration%(1+r.Iteration/16) == 0 {
		return h.logIteration(r)
	}
	h.recordIteration(r)
	return nil
}
