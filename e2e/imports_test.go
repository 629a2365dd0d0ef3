package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The table of docs/architecture.md is the rule.
func TestImportsGoOneWay(t *testing.T) {
	var rows [][]string
	for _, line := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(readText(t, "../docs/architecture.md"), -1) {
		rows = append(rows, strings.Fields(strings.NewReplacer("`", "", ",", "", "/...", "").Replace(line[1])))
	}
	row := func(path string) int {
		return slices.IndexFunc(rows, func(names []string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(path+"/", "latflow/"+name+"/") })
		})
	}
	// These are the packages of the program; those for tests alone are not among them.
	list, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cli").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		paths := slices.DeleteFunc(strings.Fields(line), func(path string) bool { return !strings.HasPrefix(path, "latflow/") })
		for _, imported := range paths {
			if row(imported) < 0 || row(imported) > row(paths[0]) {
				t.Errorf("%s imports %s, which is not above it in the table", paths[0], imported)
			}
		}
	}
}
