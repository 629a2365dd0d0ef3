package e2e

import (
	"bytes"
	"fmt"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// goCommand runs the go command in a folder, without the network, and returns its output.
func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var errors strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off"), &errors
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s%s", strings.Join(args, " "), err, out, errors.String())
	}
	return string(out)
}

// examples returns each Example function of the module as a file of its own, with the declarations beside it that it uses.
func examples(t *testing.T) map[string][]byte {
	const testFiles = `{{range .TestGoFiles}}{{$.Dir}}/{{println .}}{{end}}{{range .XTestGoFiles}}{{$.Dir}}/{{println .}}{{end}}`
	sources, positions := map[string][]byte{}, token.NewFileSet()
	for line := range strings.Lines(goCommand(t, "..", "list", "-f", testFiles, "./...")) {
		path := strings.TrimSpace(line)
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments)
		succeed(t, err)
		for _, example := range doc.Examples(file) {
			if example.Play == nil {
				t.Errorf("%s: Example%s must be in a package named *_test, and use nothing from other test files", path, example.Name)
				continue
			}
			example.Play.Name.Name = "example" // which, unlike main, is not linked
			var source bytes.Buffer
			succeed(t, format.Node(&source, positions, example.Play))
			sources[fmt.Sprint(file.Name, "/Example", example.Name, "-", len(sources))] = source.Bytes()
		}
	}
	return sources
}

func TestExamplesCompileInAnotherModule(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("..")
	succeed(t, err)
	dir, sources := t.TempDir(), examples(t)
	if len(sources) < 7 {
		t.Errorf("only %d examples were found", len(sources))
	}
	for name, source := range sources {
		succeed(t, os.MkdirAll(filepath.Join(dir, name), 0o777))
		succeed(t, os.WriteFile(filepath.Join(dir, name, "example.go"), source, 0o666))
	}
	// With the same requirements, no module has to be fetched.
	for _, name := range []string{"go.mod", "go.sum"} {
		succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(readText(t, "../"+name)), 0o666))
	}
	goCommand(t, dir, "mod", "edit", "-module=example.org/user", "-require=latflow@v0.0.0", "-replace=latflow="+root)
	goCommand(t, dir, "build", "./...")
}
