package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"latflow/internal/testkit/mpitest"
	"latflow/internal/testkit/need"
	"latflow/jobs"
)

// These tests run what the manual shows, through the stand-ins of testdata/shims, which shrink each job.

// inShell runs a script in a folder, and returns its output.
func inShell(t *testing.T, dir, script string) string {
	t.Helper()
	need.Program(t, "bash")
	program, err := exec.LookPath("latflow")
	if err != nil {
		t.Fatal(err)
	}
	source, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), mpitest.Env(t.TempDir())...), "SOURCE="+source, "PROGRAM="+program, "SYSTEM_PATH="+os.Getenv("PATH"),
		"LAUNCHER="+strings.Join(mpitest.Launcher(), " "), "PATH="+filepath.Join(source, "e2e", "testdata", "shims")+":"+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return string(output)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// A toml block is saved under the name in its first comment.
func TestManualCommandsRun(t *testing.T) {
	need.Program(t, "make")
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir, commands := t.TempDir(), 0
			for _, block := range regexp.MustCompile("(?s)```(sh|toml|python)\n(.*?)```").FindAllStringSubmatch(readText(t, "../"+page), -1) {
				switch text := block[2]; block[1] {
				case "toml":
					if err := os.WriteFile(filepath.Join(dir, strings.Fields(text)[1]), []byte(text), 0o666); err != nil {
						t.Fatal(err)
					}
				case "python":
					t.Run("python", func(t *testing.T) {
						need.Program(t, "python3")
						inShell(t, dir, "python3 - <<'END'\n"+text+"END")
					})
				default:
					inShell(t, dir, text)
					commands += strings.Count(text, "\n")
				}
			}
			if commands < 5 {
				t.Errorf("only %d commands were found", commands)
			}
		})
	}
}

func TestEveryShippedJobRuns(t *testing.T) {
	for _, example := range jobs.List() {
		t.Run(example.Name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			output := inShell(t, dir, "latflow init "+example.Name+"; latflow run "+example.File)
			if !strings.Contains(output, "\nobservable ") {
				t.Errorf("no table in:\n%s", output)
			}
			if report := readText(t, filepath.Join(dir, "runs", example.Name, "report.html")); !strings.Contains(report, "<svg") {
				t.Error("the report has no plot")
			}
		})
	}
}

func TestEveryCommandAndFlagIsInTheReference(t *testing.T) {
	reference, page := readText(t, "../docs/commands.md"), strings.ReplaceAll(inShell(t, ".", "latflow man"), `\-`, "-")
	names := regexp.MustCompile(`(?m)^\.SS ([a-z]+)|^\.B .*?(--[a-z-]+)`).FindAllStringSubmatch(page, -1)
	if len(names) < 30 {
		t.Fatalf("the manual page has only %d entries", len(names))
	}
	for _, name := range names {
		if !strings.Contains(reference, "`"+name[1]+name[2]) {
			t.Errorf("docs/commands.md lacks %s", name[1]+name[2])
		}
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	t.Chdir("..")
	pages, _ := filepath.Glob("docs/*.md")
	readme := readText(t, "README.md")
	for _, page := range append(pages, "README.md") {
		if page != "README.md" && !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`).FindAllStringSubmatch(readText(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
