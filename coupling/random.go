package coupling

import (
	"math/rand/v2"

	"latflow/internal/kernel"
)

// What a stream of random numbers is for.
const (
	forSampling = iota
	forTraining
	forWeights
)

// A stream is the random numbers of one sample. They depend only on its counter.
type stream struct {
	*rand.Rand
	*philox
}

type philox struct {
	key     uint64
	counter [4]uint32
	words   [4]uint32
	left    int
}

func newStream() stream {
	source := new(philox)
	return stream{rand.New(source), source}
}

func (p *philox) start(key uint64, purpose, step, index uint32) {
	*p = philox{key: key, counter: [4]uint32{0, purpose, step, index}}
}

func (p *philox) Uint64() uint64 {
	if p.left == 0 {
		p.words, p.left = kernel.Philox(p.key, p.counter), len(p.words)
		p.counter[0]++
	}
	p.left -= 2
	return uint64(p.words[p.left])<<32 | uint64(p.words[p.left+1])
}
