package runfolder

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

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
