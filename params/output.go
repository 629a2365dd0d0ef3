package params

import (
	"path/filepath"
	"strings"

	"latflow/internal/fileformat"
)

func (j *Job) outputKeys() []key {
	o, unused := &j.Output, j.Output.Configs == NoConfigs
	formats := append([]Format{NoConfigs}, fileformat.Writable()...)
	return []key{
		{name: "output.dir", field: defaulted(&o.Dir, path, filepath.Join("runs", jobName(j.File))), written: ".", mayChange: true},
		{name: "output.configs", field: defaulted(&o.Configs, oneOf(formats...), NoConfigs), then: j.requireConfigs},
		{name: "output.compress", field: defaulted(&o.Compress, boolean, false), unused: unused},
		{name: "output.precision", field: defaulted(&o.Precision, precision, o.Configs.Precisions()[0]), unused: unused},
		{name: "output.every", field: defaulted(&o.Every, integer(1, MaxCount), 10), unused: unused},
		{name: "output.checkpoint_seconds", field: defaulted(&o.CheckpointSeconds, positive(MaxDuration), 300), mayChange: true},
	}
}

func (j *Job) requireConfigs(r *reader) {
	if j.Lattice.Dim() == 4 && !r.has("output.configs") {
		r.fail("output.configs", `a 4D job must say whether it saves its configurations: under [output], write configs = "none", "nersc", "ildg", "openqcd", "milc" or "npy"`)
	}
}

func precision(s setting) (int, error) {
	bits, ok := whole(s.value)
	return int(bits), s.must(ok && (bits == 64 || bits == 32), "64 or 32")
}

// jobName is the file's name without ".toml". Any other ending stays, so that
// "beta5.7" and "beta5.9" get different folders.
func jobName(file string) string {
	name := filepath.Base(file)
	if ext := filepath.Ext(name); strings.EqualFold(ext, ".toml") {
		name = strings.TrimSuffix(name, ext)
	}
	if strings.Trim(name, "./") == "" {
		return "job"
	}
	return name
}
