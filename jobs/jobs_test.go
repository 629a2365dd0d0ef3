package jobs

import (
	"bytes"
	"strings"
	"testing"

	"latflow/params"
)

func TestEveryExampleIsAValidJob(t *testing.T) {
	methods := map[params.Method]bool{}
	for _, example := range List() {
		data := example.Text
		if !bytes.HasPrefix(data, []byte("# "+example.Summary)) || !strings.HasSuffix(example.Summary, ".") {
			t.Errorf("%s does not open with a one-line summary", example.Name)
		}
		job, err := params.Parse(example.Name+".toml", data, nil)
		if err != nil {
			t.Fatal(err)
		}
		if len(job.Notes) > 0 {
			t.Errorf("%s: %q", example.Name, job.Notes)
		}
		methods[job.Sample.Method] = true
	}
	if len(methods) != 4 {
		t.Errorf("the examples cover only %v", methods)
	}
}

func TestNames(t *testing.T) {
	if _, err := Find("SU3-Luscher.toml"); err != nil {
		t.Error(err)
	}
	if _, err := Find("qcd"); err == nil || strings.Contains(err.Error(), "did you mean") {
		t.Errorf("got %v", err)
	}
	if _, err := Find("su3-lusher"); err == nil || !strings.Contains(err.Error(), "did you mean su3-luscher?") {
		t.Errorf("got %v", err)
	}
}
