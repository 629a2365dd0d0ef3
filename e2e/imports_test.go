package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"latflow/internal/must"
)

// The table of docs/architecture.md is the rule.
func TestTopLevelFoldersImportOneWay(t *testing.T) {
	_, table, _ := strings.Cut(readText(t, "../docs/architecture.md"), "| Folder | Its job |")
	table, _, _ = strings.Cut(table, "\n\n")
	rowOf := map[string]int{}
	for row, line := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(table, -1) {
		for _, folder := range strings.Fields(strings.NewReplacer("`", "", ",", "").Replace(line[1])) {
			rowOf[folder] = row + 1
		}
	}
	folder := func(path string) string { return strings.Split(path, "/")[1] }
	// These are the packages of the program; those for tests alone must not be among them.
	list := must.Have(exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cli").Output())
	for line := range strings.Lines(string(list)) {
		importer, imports, _ := strings.Cut(line, " ")
		for _, imported := range strings.Fields(imports) {
			if !strings.HasPrefix(imported, "latflow/") {
				continue
			}
			from, to := folder(importer), folder(imported)
			if rowOf[to] == 0 || from != to && rowOf[to] >= rowOf[from] || strings.Contains(imported, "/testkit/") {
				t.Errorf("%s imports %s, which is not above it in the table", importer, imported)
			}
		}
	}
}
