package sampler

// FixLength makes all trajectories as long as their mean.
func (h *HMC) FixLength() { h.jitter = 0 }
