package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// statusInterrupted is what a shell reports of a command that Ctrl-C has ended.
const statusInterrupted = 128 + int(syscall.SIGINT)

// interrupts turns signals into a request to stop, for the commands that can resume.
type interrupts struct {
	began   time.Time // time limits count from here
	signals chan os.Signal
	seen    atomic.Bool
}

// watchInterrupts catches SIGUSR1 from the start, so that one which comes while MPI starts is not lost.
func watchInterrupts() *interrupts {
	i := &interrupts{began: time.Now(), signals: make(chan os.Signal, 8)}
	signal.Notify(i.signals, syscall.SIGUSR1)
	return i
}

// catchAll also catches the signals that would end the process, and acknowledges them on w.
func (i *interrupts) catchAll(w io.Writer) {
	signal.Notify(i.signals, syscall.SIGTERM, syscall.SIGINT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(i.signals, syscall.SIGHUP)
	}
	go i.receive(w)
}

// receive ends the process on a second Ctrl-C, which harms no more than a kill does.
func (i *interrupts) receive(w io.Writer) {
	// timeout(1) sends its signal to the process, and at once to its group.
	const echo = 50 * time.Millisecond
	var firstCtrlC time.Time
	for s := range i.signals {
		signal.Ignore(syscall.SIGPIPE) // Ctrl-C also ends a tee that reads the output
		before := i.seen.Swap(true)
		switch {
		case s == syscall.SIGINT && firstCtrlC.IsZero():
			firstCtrlC = time.Now()
			fmt.Fprintln(w, "\nsaving and stopping; another Ctrl-C quits at once, and loses the steps since the last checkpoint")
		case s == syscall.SIGINT && time.Since(firstCtrlC) > echo:
			os.Exit(statusInterrupted)
		case !before:
			fmt.Fprintf(w, "%v: saving and stopping\n", s)
		}
	}
}
