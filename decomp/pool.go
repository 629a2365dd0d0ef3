package decomp

import "runtime"

// A Pool runs one task on several goroutines at once, without allocating.
type Pool struct {
	start []chan func(worker int)
	done  chan any // nil, or the value of a panic
}

// NewPool returns a pool of the given number of workers. The caller is worker 0.
func NewPool(workers int) *Pool {
	p := &Pool{start: make([]chan func(int), workers-1), done: make(chan any, workers)}
	for i := range p.start {
		p.start[i] = make(chan func(int), 1)
		go func() {
			for task := receive(p.start[i]); task != nil; task = receive(p.start[i]) {
				p.help(task, i+1)
			}
		}()
	}
	return p
}

func (p *Pool) help(task func(int), worker int) {
	defer func() { p.done <- recover() }()
	task(worker)
}

// receive polls for a while before it sleeps: a sweep is a chain of tasks that may
// each take less time than waking a thread.
func receive[T any](c chan T) T {
	const polls, pollsPerYield = 50_000, 5000 // more polls keep an idle core busy for longer
	for i := range polls {
		select {
		case v := <-c:
			return v
		default:
			if (i+1)%pollsPerYield == 0 {
				runtime.Gosched()
			}
		}
	}
	return <-c
}

// Workers is the size of the pool.
func (p *Pool) Workers() int { return len(p.start) + 1 }

// Run returns when every worker has done the task. A worker's panic becomes the caller's.
func (p *Pool) Run(task func(worker int)) {
	for _, c := range p.start {
		c <- task
	}
	task(0)
	for range p.start {
		if failure := receive(p.done); failure != nil {
			panic(failure)
		}
	}
}

// Close ends the workers.
func (p *Pool) Close() {
	for _, c := range p.start {
		close(c)
	}
}
