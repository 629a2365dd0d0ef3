package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/io/model"
	"latflow/luscher"
	"latflow/params"
	"latflow/train"
)

// logIteration adds a line to train.csv. The checkpoint keeps the lines, so none is lost or repeated.
func (s *session) logIteration(r train.Report) error {
	s.saved.TrainingLog = append(s.saved.TrainingLog, fmt.Sprint(r.Iteration, ",", s.trainingTime().Round(time.Millisecond).Seconds(), ",", r.Loss, ",", r.Variance, ",", r.ESS))
	var text bytes.Buffer
	fmt.Fprintln(&text, "iteration,seconds,loss,log_weight_variance,ess")
	for _, line := range s.saved.TrainingLog {
		fmt.Fprintln(&text, line)
	}
	return s.folder.write(trainingFile, text.Bytes())
}

// outOfTime reports whether training would pass train.minutes within the given time. Collective.
func (s *session) outOfTime(ahead time.Duration) bool {
	return comm.Any(s.World, (s.trainingTime()+ahead).Minutes() > s.job.Train.Minutes)
}

func (m *luscherModel) train() (model.Training, error) {
	job := &m.job.Train
	if job.Method == params.TrainNone {
		own, err := luscher.Expansion(m.basis, m.job.Theory.Beta, m.flow.TimeTerms())
		if err == nil {
			m.flow.Theta = own.Theta
		}
		return model.Training{Method: string(job.Method)}, err
	}
	if job.Size == nil {
		job.Size = m.shrunk(map[int]int{2: 6, 3: 4, 4: 4}[m.lattice.Dims])
	}
	return model.Training{Method: string(params.LeastSquares), Size: job.Size}, m.leastSquares()
}

// leastSquares doubles the lattices until the job's batch is reached, the gain is small, or time is up.
func (m *luscherModel) leastSquares() error {
	job := m.job.Train
	team, err := m.newTeam(workload{lattice: decomp.NewLattice(job.Size...), samples: train.Chains, resident: true})
	if err != nil {
		return err
	}
	defer team.Close()
	trainer := train.NewLeastSquares(team, m.flow, m.gauge(), m.lattice.Volume(), m.key().For("least squares"))
	parameters := float64(len(m.flow.Terms) * m.flow.TimeTerms())
	if err := m.checkMemory("flow.order", team.Bytes()+8*3*parameters*parameters); err != nil {
		return err
	}
	if m.saved.Training != nil {
		if err := json.Unmarshal(m.saved.Training, &trainer.State); err != nil {
			return m.damaged(err)
		}
		m.flow.Theta = trainer.State.Theta
	}
	save := func() (err error) {
		if m.saved.Training, err = json.Marshal(trainer.State); err != nil {
			return err
		}
		return m.saveCheckpoint(nil)
	}
	var closing time.Duration // of an iteration: the solve and the report
	for {
		have, iteration := trainer.Lattices(), trainer.State.Iteration
		more := max(have, 2*train.Chains)
		if job.Batch.Set {
			more = min(more, job.Batch.Value-have)
		}
		if more <= 0 || job.Iterations.Set && iteration >= max(job.Iterations.Value, 1) || !job.Batch.Set && !job.Iterations.Set && trainer.Converged() {
			return nil
		}
		const ticks = 100
		m.Progress.Stage(fmt.Sprintf("training, %d lattices per node in t", have+more), 0, ticks)
		var halt error
		drawn := trainer.Draw(more, func(fraction float64) bool {
			m.Progress.Advance(int(ticks * fraction))
			halt = m.tick(nil, save)
			return halt == nil && (iteration == 0 || !m.outOfTime(2*closing))
		})
		if !drawn {
			return halt
		}
		began := time.Now()
		if err := trainer.Solve(); err != nil {
			return err
		}
		if err := m.logIteration(trainer.Report()); err != nil {
			return err
		}
		closing = time.Since(began)
	}
}
