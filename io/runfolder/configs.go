package runfolder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"latflow/internal/memory"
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

var gaugeLabel = regexp.MustCompile(`^(weighted .*: )?(S?U\(\d+\), .* beta = [^;]+)(?:; (\d{1,4}) chains?)?$`)

// ParseLabel takes apart the label of a gauge field that a run has saved. The theory is "" for any other label,
// and the chains are 0 if it leaves them out.
func ParseLabel(label string) (theory string, chains int, weighted bool) {
	parts := gaugeLabel.FindStringSubmatch(label)
	if parts == nil {
		return "", 0, false
	}
	chains, _ = strconv.Atoi(parts[3])
	return parts[2], chains, parts[1] != ""
}

// ConfigurationPath is that of the file of an index.
func (l *Ledger) ConfigurationPath(index int) string {
	return filepath.Join(l.Dir, ConfigsDir, fmt.Sprintf("%010d%s", index, ConfigOptions(l.job, index).Extension()))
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
		if index, ok := ConfigurationIndex(entry.Name()); ok && entry.Name() == filepath.Base(l.ConfigurationPath(index)) {
			paths[index] = l.ConfigurationPath(index)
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

// ProjectedDisk says how much a finished run will take, with a checkpoint of the given size and a history of the given width.
func ProjectedDisk(job *params.Job, checkpointBytes int64, columns int) string {
	const bytesPerNumber = 20 // 17 digits, a point, a sign and a comma
	bytes := float64(checkpointBytes) + float64(job.Sample.Count)*float64(columns)*bytesPerNumber
	if job.Output.Configs == params.NoConfigs {
		return "about " + memory.Size(bytes) + " on disk"
	}
	size, _ := ConfigOptions(job, 0).FileSize() // the job's format is known to hold its fields
	perSaving := job.Sample.Chains * job.Output.Every
	files := (job.Sample.Count + perSaving - 1) / perSaving * job.Sample.Chains
	return fmt.Sprintf("about %s on disk, with %s", memory.Size(bytes+float64(files)*float64(size)), phrase.Count(files, "configuration"))
}

// companions are the endings of files that lie beside configurations.
func companions() []string {
	return []string{".info", ".txt", ".md", ".log", ".out", ".csv", ".json", ".toml", ".xml", ".sh", ".md5", ".sha256"}
}

// ListConfigurations returns the files of a folder in numeric order, apart from hidden ones and companions.
func ListConfigurations(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		name, path := strings.ToLower(entry.Name()), filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); name == WeightsFile {
			return nil, fmt.Errorf("%s marks these configurations as weighted, so they are no ensemble to start from", path)
		} else if (err != nil || !info.IsDir()) && name[0] != '.' && name != "readme" && !slices.Contains(companions(), filepath.Ext(name)) {
			paths = append(paths, path)
		}
	}
	if Exists(filepath.Join(dir, JobFile)) && Exists(filepath.Join(dir, ConfigsDir)) {
		return nil, fmt.Errorf("%s is the folder of a run; its configurations are in %s", dir, filepath.Join(dir, ConfigsDir))
	}
	if paths == nil {
		return nil, fmt.Errorf("%s holds no configurations", dir)
	}
	return SortNumerically(paths), nil
}

// SortNumerically returns paths in the order that puts "cfg.20" before "cfg.100".
func SortNumerically(paths []string) []string {
	return slices.SortedStableFunc(slices.Values(paths), func(a, b string) int { return compareNumerically(filepath.Clean(a), filepath.Clean(b)) })
}

var digitsOrOthers = regexp.MustCompile(`\d+|\D+`)

func compareNumerically(a, b string) int {
	return slices.CompareFunc(digitsOrOthers.FindAllString(a, -1), digitsOrOthers.FindAllString(b, -1), func(x, y string) int {
		if strings.Trim(x+y, "0123456789") != "" {
			return strings.Compare(x, y)
		}
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
	})
}
