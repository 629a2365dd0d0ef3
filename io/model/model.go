// Package model reads and writes model.lfm, a trained flow, as plain data.
//
// The file is TOML. Its first two keys are the format's version and a SHA-256 checksum
// of the lines after that. Blank lines and space around a line do not count, so the file
// survives a change of line endings. Version 1 is the layout of File.
package model

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/BurntSushi/toml"

	"latflow/decomp/comm"
	"latflow/models"
	"latflow/params"
)

const (
	// Format is the version that is written, and the newest that is read.
	Format = 1
	// MaxSize is the largest file that is read, in bytes.
	MaxSize = 1 << 29
)

// A File is a model.
type File struct {
	Theory   Theory   `toml:"theory"`
	Training Training `toml:"training"`
	Flow     Flow     `toml:"flow"`
}

// Training records how the model was made.
type Training struct {
	Method  string  `toml:"method"`
	Size    []int   `toml:"size,omitempty"`
	Seconds float64 `toml:"seconds"`
	// Cores is ranks times threads.
	Cores int `toml:"cores"`
	// CoreSeconds is the processor time. Use Cost to read it.
	CoreSeconds float64 `toml:"core_seconds,omitzero"`
}

// Cost is the training's core-seconds. Where none are recorded, it is the wall time of all cores.
func (t Training) Cost() float64 { return cmp.Or(t.CoreSeconds, t.Seconds*float64(t.Cores)) }

// Flow is the map itself.
type Flow struct {
	Kind string `toml:"kind"`

	// A coupling flow has these. See coupling.Model.
	Mask        string  `toml:"mask,omitempty"`
	Layers      int     `toml:"layers,omitzero"`
	Hidden      []int   `toml:"hidden,omitempty"`
	Knots       int     `toml:"knots,omitzero"`
	Polyakov    bool    `toml:"polyakov,omitempty"`
	Cell        []int   `toml:"cell,omitempty"`
	Tail        int     `toml:"tail,omitzero"`
	TrainedBeta float64 `toml:"trained_beta,omitzero"`
	Parameters  Floats  `toml:"parameters,omitempty"`

	// A continuous flow has terms. Time names the functions of t that their coefficients multiply.
	Time  string `toml:"time,omitempty"`
	Terms []Term `toml:"term,omitempty"`
}

// A Term is one term of a continuous flow.
type Term struct {
	Loops        string    `toml:"loops"`
	Coefficients []float64 `toml:"coefficients"`
}

const title = "# A latflow model. The checksum covers all that follows it.\n"

func checksum(body []byte) string {
	sum := sha256.New()
	for line := range bytes.Lines(body) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			sum.Write(line)
			sum.Write([]byte{'\n'})
		}
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// Marshal returns the text of the file.
func (f *File) Marshal() ([]byte, error) {
	var body bytes.Buffer
	encoder := toml.NewEncoder(&body)
	encoder.Indent = ""
	if err := encoder.Encode(f); err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%sformat = %d\nchecksum = %q\n\n%s", title, Format, checksum(body.Bytes()), &body), nil
}

// Unmarshal reads the text of a file. It checks that the text is whole, but not that the model makes sense.
func Unmarshal(text []byte) (*File, error) {
	// The header is parsed alone, so that nothing else is parsed until the checksum holds.
	const longestHeader = 1024
	end := bytes.Index(text[:min(len(text), longestHeader)], []byte("\n["))
	var header struct {
		Format   int
		Checksum string
	}
	if end < 0 || toml.Unmarshal(text[:end+1], &header) != nil || header.Format < 1 {
		return nil, errors.New("not a latflow model, or one whose start is damaged")
	}
	if header.Format > Format {
		return nil, fmt.Errorf("the model has format %d, and this version reads up to %d: upgrade latflow", header.Format, Format)
	}
	if checksum(text[end:]) != header.Checksum {
		return nil, errors.New("the model is damaged: its checksum does not match")
	}
	f := new(File)
	meta, err := toml.Decode(string(text[end:]), f)
	if err != nil {
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return nil, fmt.Errorf("the model has the key %s, which this version does not know", unknown[0])
	}
	return f, nil
}

// Load has rank 0 read a file, or a ready model. All ranks take the parameters from the same text, so they have the same bits. Collective.
func Load(world comm.Comm, path string) (*File, error) {
	text, err := comm.FromRoot(world, func() ([]byte, error) { return ReadFile(path) })
	if err != nil {
		return nil, err
	}
	file, err := Unmarshal(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// ReadFile returns the text of a file, unless it is larger than MaxSize, or of the ready model of that name.
func ReadFile(path string) ([]byte, error) {
	if params.IsBuiltin(path) {
		return models.Read(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxSize {
		return nil, fmt.Errorf("%s is no model: it is larger than %d MiB", path, MaxSize>>20)
	}
	return io.ReadAll(io.LimitReader(file, MaxSize))
}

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
