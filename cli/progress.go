package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows a bar on a terminal, and in a log, a line now and then.
type progress struct {
	w        io.Writer
	terminal bool
	bar      *progressbar.ProgressBar

	stage        string
	first, total int
	began        time.Time
	next         time.Time // of a line in the log
}

// The pauses between the lines of a log grow with the time of a stage, so that a long run writes few.
const shortestPause, longestPause = 2 * time.Second, 5 * time.Minute

func newProgress(w io.Writer) *progress {
	file, ok := w.(*os.File)
	return &progress{w: w, terminal: ok && term.IsTerminal(int(file.Fd())), next: time.Now().Add(shortestPause)}
}

func (p *progress) Note(format string, args ...any) {
	if p.bar != nil {
		_ = p.bar.Clear() // progress is not worth failing for
	}
	fmt.Fprintf(p.w, format+"\n", args...)
}

func (p *progress) Stage(name string, done, total int) {
	p.finish()
	p.stage, p.first, p.total, p.began = name, done, total, time.Now()
	if !p.terminal {
		return
	}
	// The bar spans what is left, so that its estimate of the time ignores earlier attempts.
	if total -= done; total <= 0 {
		total = -1 // a spinner
	}
	p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(p.w), progressbar.OptionSetDescription(name),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	_ = p.bar.RenderBlank()
}

func (p *progress) Advance(done int) {
	if p.bar != nil {
		_ = p.bar.Set(done - p.first)
		return
	}
	now := time.Now()
	if p.stage == "" || now.Before(p.next) {
		return
	}
	elapsed := now.Sub(p.began)
	p.next = now.Add(min(max(elapsed/2, shortestPause), longestPause))
	if p.total > 0 && done <= p.first {
		return
	}
	if p.total == 0 {
		fmt.Fprintf(p.w, "%s: %d steps in %v\n", p.stage, done, elapsed.Round(time.Second))
		return
	}
	left := time.Duration(float64(elapsed) * float64(p.total-done) / float64(done-p.first))
	fmt.Fprintf(p.w, "%s: %d of %d, %v left\n", p.stage, done, p.total, left.Round(time.Second))
}

func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.bar, p.stage = nil, ""
}
