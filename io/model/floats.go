package model

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
)

// Floats are many numbers. The file has them as lines of base64, of little-endian float64.
type Floats []float64

// MarshalTOML writes a multi-line literal string.
func (f Floats) MarshalTOML() ([]byte, error) {
	const perLine = 96
	raw, err := binary.Append(nil, binary.LittleEndian, []float64(f))
	text := []byte("'''\n")
	for line := range slices.Chunk(raw, perLine) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return append(text, "'''"...), err
}

// UnmarshalText reads that string.
func (f *Floats) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw)%8 != 0 {
		return errors.New("the parameters are not base64 of float64")
	}
	*f = make(Floats, len(raw)/8)
	_, err = binary.Decode(raw, binary.LittleEndian, []float64(*f))
	return err
}
