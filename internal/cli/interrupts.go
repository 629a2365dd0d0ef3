package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// interrupts turns signals into a request to stop, for the commands that can resume.
type interrupts struct {
	signals chan os.Signal
	seen    bool
}

func watchInterrupts() *interrupts { return &interrupts{signals: make(chan os.Signal, 1)} }

// listen catches SIGUSR1 from the start, so that one which comes early is not lost.
func (i *interrupts) listen() { signal.Notify(i.signals, syscall.SIGUSR1) }

// catchAll also catches the signals that would end the process.
func (i *interrupts) catchAll() { signal.Notify(i.signals, syscall.SIGTERM, syscall.SIGINT) }

func (i *interrupts) requested() bool {
	select {
	case <-i.signals:
		i.seen = true
	default:
	}
	return i.seen
}
