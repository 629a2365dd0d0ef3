package run

import (
	"runtime"
	"testing"
	"time"

	"latflow/decomp/comm"
	"latflow/io/runfolder"
)

func TestCoreSecondsCountWorkAndNotWaiting(t *testing.T) {
	const pause, work = 0.3, 0.05
	c, facts := new(clock), new(runfolder.Facts)
	c.start()
	c.charge(&facts.Seconds.Train)
	time.Sleep(pause * 1000 * time.Millisecond)
	c.charge(&facts.Seconds.Sample)
	for began := processSeconds(); processSeconds() < began+work; {
		runtime.Gosched()
	}
	c.charge(nil)
	c.settleCosts(comm.Self(), facts)
	c.settleCosts(comm.Self(), facts)
	if cost := facts.CoreSeconds; facts.Seconds.Train < pause || cost.Train > pause/3 || cost.Sample < 0.99*work || cost.Sample > 1.9*work {
		t.Errorf("%+v in %+v", cost, facts.Seconds)
	}
}
