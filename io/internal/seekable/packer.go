package seekable

import (
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

// packer makes frames, with one goroutine's scratch.
//
// Random mantissas never repeat, and only the bytes of sign and exponent are
// uneven enough for a Huffman code to gain: 4.5% of a double. The library's
// encoder searches for repeats in vain and then drops any gain under 1/16. So
// it gets only the data that a sample shows to repeat, such as a cold start,
// and the rest becomes blocks of literals alone (RFC 8878, section 3.1.1).
type packer struct {
	huffman huff0.Scratch
	frame   []byte
}

const (
	tinyBytes   = 256 // too few to pay for a code
	sampleBytes = 2 << 10
	blockBytes  = 128 << 10 // the format's limit

	// A frame of one segment, with its size in four bytes and a checksum.
	frameDescriptor = 2<<6 | 1<<5 | 1<<2
	compressedBlock = 2 << 1
	// Huffman-coded literals in four streams, with sizes of 18 bits.
	huffmanLiterals = 2 | 3<<2
)

// pack returns the frame of plain, which is valid until the next call.
func (p *packer) pack(encoder *zstd.Encoder, plain []byte) []byte {
	p.frame = slices.Grow(p.frame[:0], encoder.MaxEncodedSize(len(plain)))
	sample := plain[:min(len(plain), sampleBytes)]
	if len(plain) > tinyBytes && len(encoder.EncodeAll(sample, p.frame)) < len(sample)*7/8 {
		return encoder.EncodeAll(plain, p.frame)
	}
	b := le.AppendUint32(append(le.AppendUint32(p.frame, frameMagic), frameDescriptor), uint32(len(plain)))
	left := len(plain)
	for block := range slices.Chunk(plain, blockBytes) {
		left -= len(block)
		b = p.appendBlock(b, block, left == 0)
	}
	return le.AppendUint32(b, uint32(xxhash.Sum64(plain)))
}

func (p *packer) appendBlock(b, block []byte, last bool) []byte {
	field := func(v uint64, bytes int) { b = le.AppendUint64(b, v)[:len(b)+bytes] }
	var flags uint64
	if last {
		flags = 1
	}
	coded, err := block, error(nil)
	if len(block) > tinyBytes {
		p.huffman.Reuse = huff0.ReusePolicyNone
		coded, _, err = huff0.Compress4X(block, &p.huffman)
	}
	size := 5 + len(coded) + 1
	if err != nil || size >= len(block) { // nothing to gain
		field(flags|uint64(len(block))<<3, 3)
		return append(b, block...)
	}
	field(flags|compressedBlock|uint64(size)<<3, 3)
	field(huffmanLiterals|uint64(len(block))<<4|uint64(len(coded))<<22, 5)
	return append(append(b, coded...), 0) // and no sequences
}
