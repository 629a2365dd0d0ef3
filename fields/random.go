package fields

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"latflow/internal/kernel"
)

// A Key names a stream of random numbers. Within it, a number is fixed by the chain,
// the step, the global site and a count of draws, never by who computes it or when.
type Key uint64

// NewKey returns the stream of a seed.
func NewKey(seed int64) Key { return Key(0).For(strconv.FormatInt(seed, 10)) }

// For returns an independent stream, for a theory, a method or a purpose.
func (k Key) For(purpose string) Key {
	sum := sha256.Sum256(append(binary.LittleEndian.AppendUint64(nil, uint64(k)), purpose...))
	return Key(binary.LittleEndian.Uint64(sum[:]))
}

// Uniform returns the one number in (0, 1) of a step of a chain.
func (k Key) Uniform(step, chain int) float64 {
	return kernel.Uniform(uint64(k), 0, 0, uint32(step), uint32(chain))
}

// A Draw selects the random numbers that fill a batch. Sample i is chain FirstChain + i.
type Draw struct {
	Key              Key
	Step, FirstChain int
}
