package runfolder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/params"
)

// Saves reports whether a job saves the configuration of an index: that of every k-th step of each chain.
func Saves(job *params.Job, index int) bool {
	return job.Output.Configs != params.NoConfigs && index/job.Sample.Chains%job.Output.Every == 0
}

// ConfigOptions say how a job writes the configuration of an index.
func ConfigOptions(job *params.Job, index int) config.Options {
	out := job.Output
	return config.Options{Shape: job.Shape(), Format: out.Configs, Precision: out.Precision, Compress: out.Compress,
		Label: label(job), Sequence: int64(index) + 1, Overwrite: true}
}

// label is what a saved configuration says of itself. A flow's one chain goes without saying,
// so that replay gives the bytes of any release.
func label(job *params.Job) string {
	switch {
	case job.Prior.Set:
		return fmt.Sprintf("weighted (see %s): %v", WeightsFile, job.Theory)
	case job.Sample.Method.Local():
		return fmt.Sprintf("%v; %s", job.Theory, phrase.Count(job.Sample.Chains, "chain"))
	}
	return job.Theory.String()
}

// WalkerLabel is the label with tempering, where the walker stands for the chain.
func WalkerLabel(job *params.Job, walker int) string {
	return fmt.Sprintf("%v; walker %d", job.Theory, walker)
}

var gaugeLabel = regexp.MustCompile(`^(weighted .*: )?(S?U\(\d+\), .* beta = [^;]+)(?:; (\d{1,4}) chains?|; walker (\d{1,4}))?$`)

// A Label is what a gauge field that a run has saved says of itself.
type Label struct {
	Theory   string // "" for any other label
	Chains   int    // 0 if it leaves them out
	Walker   params.Optional[int]
	Weighted bool
}

// ParseLabel takes one apart.
func ParseLabel(text string) (l Label) {
	parts := gaugeLabel.FindStringSubmatch(text)
	if parts == nil {
		return l
	}
	l.Chains, _ = strconv.Atoi(parts[3])
	l.Walker.Value, _ = strconv.Atoi(parts[4])
	l.Theory, l.Weighted, l.Walker.Set = parts[2], parts[1] != "", parts[4] != ""
	return l
}

// ConfigurationPath is that of the file of an index, in the folder of a job's run.
func ConfigurationPath(dir string, job *params.Job, index int) string {
	return filepath.Join(dir, ConfigsDir, fmt.Sprintf("%010d%s", index, ConfigOptions(job, index).Extension()))
}

// ConfigurationIndex is the index in the name of a saved configuration.
func ConfigurationIndex(name string) (index int, ok bool) {
	digits, _, _ := strings.Cut(name, ".")
	index, err := strconv.Atoi(digits)
	return index, err == nil && digits == fmt.Sprintf("%010d", index)
}

// savedConfigurations gives the paths of the files that the run has saved, by index.
func (l *Ledger) savedConfigurations() (map[int]string, error) {
	entries, err := os.ReadDir(l.Path(ConfigsDir))
	if errors.Is(err, fs.ErrNotExist) || l.job.Output.Configs == params.NoConfigs {
		return nil, nil
	}
	paths := map[int]string{}
	for _, entry := range entries {
		index, ok := ConfigurationIndex(entry.Name())
		if path := ConfigurationPath(l.Dir, l.job, index); ok && entry.Name() == filepath.Base(path) {
			paths[index] = path
		}
	}
	return paths, err
}

// DropStaleConfigurations removes the files of steps that the run has gone back on. On rank 0.
func (l *Ledger) DropStaleConfigurations() error {
	paths, err := l.savedConfigurations()
	for index, path := range paths {
		if index >= max(l.Saved.Rows(), l.Saved.Redrawn) {
			err = cmp.Or(err, os.Remove(path))
		}
	}
	return err
}
