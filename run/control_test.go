package run

import (
	"runtime"
	"testing"
	"time"

	"latflow/decomp/comm"
)

func TestCoreSecondsCountWorkAndNotWaiting(t *testing.T) {
	const pause, work = 0.3, 0.05
	s := &session{Machine: &Machine{World: comm.Self(), Threads: 64}}
	facts := &s.saved.Facts
	s.control.start(0)
	s.control.charge(&facts.Seconds.Train)
	time.Sleep(pause * 1000 * time.Millisecond)
	s.control.charge(&facts.Seconds.Sample)
	for began := processSeconds(); processSeconds() < began+work; {
		runtime.Gosched()
	}
	s.control.charge(nil)
	s.settleCosts()
	s.settleCosts()
	if cost := facts.CoreSeconds; facts.Seconds.Train < pause || cost.Train > pause/3 || cost.Sample < 0.99*work || cost.Sample > 1.9*work {
		t.Errorf("%+v in %+v", cost, facts.Seconds)
	}
}
