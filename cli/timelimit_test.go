package cli

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestTimeLimitForms(t *testing.T) {
	for text, want := range map[string]string{
		"90s": "90s", "1H30m": "90m", "0s": "0s", "0:00": "0s", "59:07": "59m7s", "1:30:00": "90m",
		"2-12:00:05": "60h5s", "1-6": "30h", "1-6:30": "30h30m", "05:00": "5m",
	} {
		length, _ := time.ParseDuration(want)
		if got, err := parseTimeLimit(text + "\n"); err != nil || got != (timeLimit{length, true}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	if got, err := parseTimeLimit("UNLIMITED"); err != nil || got.set {
		t.Errorf("UNLIMITED gives %v, %v", got, err)
	}
	for text, want := range map[string]string{"30": "30s or 30m", "0": "needs a unit", "-5s": "no length", "": "no length", "1:2:3:4": "no length", "INVALID": "no length"} {
		if _, err := parseTimeLimit(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestTheEarlierEndCounts(t *testing.T) {
	began := time.Unix(2e9, 0)
	t.Setenv("SLURM_JOB_END_TIME", "")
	if deadline := (timeLimit{}).deadline(began); !deadline.IsZero() {
		t.Errorf("no limit gives %v", deadline)
	}
	t.Setenv("SLURM_JOB_END_TIME", strconv.Itoa(2e9+3600))
	for limit, want := range map[timeLimit]time.Duration{{}: 59 * time.Minute, {2 * time.Hour, true}: 59 * time.Minute, {20 * time.Second, true}: 19 * time.Second} {
		if got := limit.deadline(began).Sub(began); got != want {
			t.Errorf("%v gives %v", limit, got)
		}
	}
}

func FuzzTimeLimit(f *testing.F) {
	f.Add("99999-99999:99999:99999")
	f.Add("1h30m")
	f.Fuzz(func(t *testing.T, text string) {
		if limit, err := parseTimeLimit(text); limit.length < 0 || err != nil && limit.set {
			t.Errorf("%q gives %v, %v", text, limit, err)
		}
	})
}
