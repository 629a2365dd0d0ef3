package kernel_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// AVX2 code that names a register of AVX-512 runs on a machine that has both, and crashes on others.
func TestAssemblyKeepsToItsProcessor(t *testing.T) {
	wide := regexp.MustCompile(`\b([XY](1[6-9]|2\d|3[01])|Z\d+|K[0-7])\b|\.BCST`)
	comment := regexp.MustCompile(`//.*`)
	here, _ := filepath.Glob("*.s")
	below, _ := filepath.Glob("*/*.s")
	if len(here) < 2 {
		t.Fatalf("found only %v", here)
	}
	for _, file := range append(here, below...) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, function := range strings.Split(comment.ReplaceAllString(string(text), ""), "\nTEXT ")[1:] {
			words := strings.Fields(function)
			if found := wide.FindString(function); found != "" && !strings.Contains(file, "avx512") {
				t.Errorf("%s: %s uses %s", file, words[0], found)
			}
			returns := 0
			for i, word := range words {
				if word == "RET" {
					if returns++; words[i-1] != "VZEROUPPER" {
						t.Errorf("%s: %s returns without VZEROUPPER", file, words[0])
					}
				}
			}
			if returns == 0 {
				t.Errorf("%s: %s never returns", file, words[0])
			}
		}
	}
}
