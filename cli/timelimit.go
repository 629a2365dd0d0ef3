package cli

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

// A timeLimit is the value of --time-limit. The zero value is no limit.
type timeLimit struct {
	length time.Duration
	set    bool
}

// Decode is for kong.
func (l *timeLimit) Decode(context *kong.DecodeContext) (err error) {
	var text string
	if err = context.Scan.PopValueInto("time", &text); err == nil {
		*l, err = parseTimeLimit(text)
	}
	return err
}

// Slurm writes minutes:seconds, hours:minutes:seconds, or days-hours with optional minutes and seconds.
var (
	slurmClock = regexp.MustCompile(`^()(?:(\d{1,5}):)?(\d{1,5}):(\d{1,5})$`)
	slurmDays  = regexp.MustCompile(`^(\d{1,5})-(\d{1,5})(?::(\d{1,5})(?::(\d{1,5}))?)?$`)
)

func parseTimeLimit(text string) (timeLimit, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "unlimited" || text == "not_set" {
		return timeLimit{}, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return timeLimit{}, fmt.Errorf("%.20[1]s needs a unit, since Slurm would read minutes and others seconds: write %.20[1]ss or %.20[1]sm", text)
	}
	for _, form := range []*regexp.Regexp{slurmClock, slurmDays} {
		if fields := form.FindStringSubmatch(text); fields != nil {
			limit := timeLimit{set: true}
			for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
				n, _ := strconv.Atoi(fields[1+i]) // 0 if it is left out
				limit.length += time.Duration(n) * unit
			}
			return limit, nil
		}
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return timeLimit{}, fmt.Errorf("%.40q is no length of time: write 90s or 1h30m, or as Slurm does, 30:00, 1:30:00 or 2-12:00:00", text)
	}
	return timeLimit{length, true}, nil
}

// deadline is the earlier of the limit and the end of a Slurm job, less a margin
// for starting and leaving the launcher. It is zero if there is neither.
func (l timeLimit) deadline(began time.Time) time.Time {
	if end, err := strconv.ParseInt(os.Getenv("SLURM_JOB_END_TIME"), 10, 64); err == nil && end > 0 {
		if left := time.Unix(end, 0).Sub(began); !l.set || left < l.length {
			l = timeLimit{left, true}
		}
	}
	if !l.set {
		return time.Time{}
	}
	const marginParts, longestMargin = 20, time.Minute // a short limit keeps most of its time
	return began.Add(l.length - min(l.length/marginParts, longestMargin))
}
