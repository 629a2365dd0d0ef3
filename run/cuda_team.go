package run

import (
	"bytes"
	"os"
	"path/filepath"

	"latflow/action"
	"latflow/action/cuda"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/internal/memory"
	"latflow/params"
	"latflow/train"
)

const (
	// sitesPerBatch gives each kernel several times the threads that a large GPU holds at once,
	// so that launches, and the one wait for the sums of each stage, are a small part of the time.
	sitesPerBatch = 1 << 18
	// usableShare of a GPU's free memory is planned with. The rest is for the kernels' code and spilled registers.
	usableShare = 0.85
)

// A gpu is a rank's device, and what is known of the job that it runs.
type gpu struct {
	*cuda.GPU
	// memory is the bytes that each rank may use on its device.
	memory float64

	job *params.Job
	// bytesPerSite is what one sample of the job takes, over the whole volume. While it is 0, batches are as small as can be.
	bytesPerSite float64
}

func deviceOpener(world comm.Comm, threads int) func() (cuda.Device, error) {
	return func() (cuda.Device, error) {
		options := cuda.Options{NodeRank: world.Rank(), Threads: threads}
		if w, ok := world.(*comm.World); ok {
			options.NodeRank = w.NodeRank
		}
		if folder, err := os.UserCacheDir(); err == nil {
			options.Cache = filepath.Join(folder, "latflow", "cuda")
		}
		return cuda.Open(options)
	}
}

// openGPU finds each rank's device, and divides its memory among the ranks that share it. Collective.
func (m *Machine) openGPU() error {
	device, err := m.OpenDevice()
	if err := comm.Agree(m.World, err); err != nil {
		return err
	}
	free, err := device.Available()
	if err := comm.Agree(m.World, err); err != nil {
		return err
	}
	own, sharing := []byte(device.Identity()), 0.0
	for _, other := range m.World.Allgather(own) {
		if bytes.Equal(other, own) {
			sharing++
		}
	}
	m.gpu = &gpu{GPU: cuda.NewGPU(device), memory: -comm.Max(m.World, -usableShare*free/sharing)}
	return nil
}

// prepareGPU refuses a job that the GPUs cannot run. It builds the job's objects for the smallest
// batch, which shows their size, and compiles and checks their programs. Only its first call does anything. Collective.
func (s *session) prepareGPU() (err error) {
	if s.job.Parallel.Device != params.CUDA || s.gpu != nil && s.gpu.job == s.job {
		return nil
	}
	if _, continuous := s.model.(*luscherModel); s.model != nil && !continuous {
		return s.refuse("parallel.device", "%q runs only models of the kind %q; use %q", params.CUDA, params.Luscher, params.CPU)
	}
	if s.gpu == nil {
		if err := s.openGPU(); err != nil {
			return s.blame("parallel.device", err)
		}
	}
	s.gpu.job, s.gpu.bytesPerSite = s.job, 0
	defer func() {
		if err != nil {
			s.gpu.job = nil
		}
	}()
	e, err := s.newEnsemble()
	if err != nil {
		return err
	}
	defer e.team.Close()
	b := e.team.Members[0].Backend.(*cuda.Backend)
	s.gpu.bytesPerSite = b.DeviceBytes() / float64(b.Samples()*s.lattice.Volume())
	if size := s.job.Train.Size; s.Train && size != nil {
		sites := float64(train.Chains*decomp.NewLattice(size...).Volume()) / float64(s.World.Size())
		if err := s.checkDeviceMemory("train.size", sites*s.gpu.bytesPerSite); err != nil {
			return err
		}
	}
	if !s.Sample {
		return nil
	}
	if err := s.checkDeviceMemory("lattice.size", b.DeviceBytes()); err != nil {
		return err
	}
	s.Progress.Note("compiling for %s, and checking the kernels against the CPU", s.gpu.Name())
	return s.blame("parallel.device", comm.Agree(s.World, b.Compile()))
}

func (s *session) checkDeviceMemory(key string, bytes float64) error {
	if bytes > s.gpu.memory {
		return s.refuse(key, "too little device memory: the job needs about %s on each rank, which can use %s of %s; make it smaller, or use more GPUs",
			memory.Size(bytes), memory.Size(s.gpu.memory), s.gpu.Name())
	}
	return nil
}

// gpuTeam splits a workload over ranks as on the CPU. Each rank has one batch. Collective.
func (s *session) gpuTeam(w workload) (*action.Team, error) {
	if err := s.prepareGPU(); err != nil {
		return nil, err
	}
	grid, within, across, err := s.splitRanks(w)
	if err != nil {
		return nil, err
	}
	config := cuda.Config{GPU: s.gpu.GPU, Lattice: w.lattice, Group: w.group, Samples: ceilDiv(w.samples, across.Size()), Comm: within, Grid: grid}
	if volume := w.lattice.Volume(); !w.resident {
		fitting := 1.0
		if s.gpu.bytesPerSite > 0 {
			fitting = min(s.gpu.memory/(s.gpu.bytesPerSite*float64(volume)), float64(sitesPerBatch*within.Size()/volume))
		}
		config.Samples = max(1, min(config.Samples, int(fitting)))
	}
	return action.NewTeam([]*action.Space{action.Links(cuda.New(config))}, 1, within, across), nil
}
