package need

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// A witness is a test that only records how it ended.
type witness struct {
	testing.TB
	ending chan string
}

func (w witness) Skip(...any)           { w.end("skipped") }
func (w witness) Fatalf(string, ...any) { w.end("failed") }

func (w witness) end(how string) {
	w.ending <- how
	runtime.Goexit()
}

func TestAMissingToolIsListedOrFatal(t *testing.T) {
	list := filepath.Join(t.TempDir(), "skips")
	if err := os.WriteFile(list, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LATFLOW_TEST_SKIPS", list)
	expect := func(want, name string, present bool) {
		t.Helper()
		w := witness{t, make(chan string)}
		go func() {
			Tool(w, name, present)
			w.end("went on")
		}()
		if got := <-w.ending; got != want {
			t.Errorf("the test that needs %s %s, want: %s", name, got, want)
		}
	}
	t.Setenv("LATFLOW_TEST_MAY_LACK", "")
	expect("went on", "saw", true)
	expect("failed", "saw", false)
	t.Setenv("LATFLOW_TEST_MAY_LACK", "hacksaw drill")
	expect("failed", "saw", false)
	expect("skipped", "drill", false)
	os.Unsetenv("LATFLOW_TEST_MAY_LACK")
	expect("skipped", "saw", false)
	want := "skipped for lack of drill: " + t.Name() + "\nskipped for lack of saw: " + t.Name() + "\n"
	if got, err := os.ReadFile(list); err != nil || string(got) != want {
		t.Errorf("the list is %q (%v)", got, err)
	}
}
