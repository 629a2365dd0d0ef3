package e2e

import (
	"bufio"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"latflow/internal/testkit/mpitest"
	"latflow/internal/testkit/need"
)

// A process is latflow on some ranks, in the background.
type process struct {
	*exec.Cmd
	t     *testing.T
	log   string
	ended chan struct{}
}

// latflowCommand leaves out the launcher for one rank.
func latflowCommand(t *testing.T, ranks int, args ...string) *exec.Cmd {
	args = append(slices.Clip(args), "--threads", "1")
	if ranks > 1 {
		return mpitest.Command(t, ranks, "latflow", args...)
	}
	return exec.CommandContext(t.Context(), "latflow", args...)
}

func background(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	succeed(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	succeed(t, cmd.Start())
	p := &process{cmd, t, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its state tells all
		close(p.ended)
	}()
	t.Cleanup(func() { <-p.ended })
	return p
}

func launch(t *testing.T, ranks int, args ...string) *process {
	t.Helper()
	return background(t, latflowCommand(t, ranks, args...))
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func textOf(path string) string {
	text, _ := os.ReadFile(path) // what is not there is empty
	return string(text)
}

// ends waits for the exit, and expects a status and a text in the output.
func (p *process) ends(status int, text string) {
	p.t.Helper()
	if <-p.ended; p.ProcessState.ExitCode() != status || !strings.Contains(textOf(p.log), text) {
		p.t.Fatalf("%v: got %v, want status %d and %q in:\n%s", p.Args, p.ProcessState, status, text, textOf(p.log))
	}
}

// reaches waits for a condition, and is false if the process ends first.
func (p *process) reaches(condition func() bool) bool {
	for !condition() {
		select {
		case <-p.ended:
			return false
		case <-time.After(2 * time.Millisecond):
		}
	}
	return true
}

// writes waits until a file holds a text.
func (p *process) writes(path, text string) *process {
	p.t.Helper()
	if !p.reaches(func() bool { return strings.Contains(textOf(path), text) }) {
		p.t.Fatalf("%s never held %q:\n%s", path, text, textOf(p.log))
	}
	return p
}

func (p *process) signal(s syscall.Signal) *process {
	succeed(p.t, p.Process.Signal(s))
	return p
}

// runWords gives the arguments that run a job, of keys as for --set, in a folder.
func runWords(dir, keys string) []string {
	words := []string{"run", os.DevNull, "--out", dir}
	for _, key := range strings.Fields(keys) {
		words = append(words, "--set", key)
	}
	return words
}

// sameResults compares the tables and configurations of two folders.
func sameResults(t *testing.T, a, b string) {
	t.Helper()
	read := func(dir string) map[string]string {
		files := map[string]string{}
		succeed(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
			if name == "history.csv" || name == "wilson_flow.csv" || strings.HasPrefix(name, "configs/") || name != "." && name[0] == '.' {
				files[name] = textOf(filepath.Join(dir, name))
			}
			return err
		}))
		return files
	}
	if x, y := read(a), read(b); len(x) < 2 || !maps.Equal(x, y) {
		maps.DeleteFunc(x, func(name, text string) bool { return y[name] == text })
		t.Errorf("%s and %s, which has %d files, differ in %v", a, b, len(y), slices.Sorted(maps.Keys(x)))
	}
}

const (
	smallPlane = "seed=0 lattice.size=[8,8] theory.group=su2 theory.beta=3 output.configs=npy "
	smallCube  = "seed=0 lattice.size=[4,4,4,8] theory.group=su3 theory.beta=5.7 sample.method=heatbath sample.chains=1 sample.thermalize=4 output.configs=nersc "
	endless    = smallPlane + "sample.method=heatbath sample.thermalize=1 output.every=1000 sample.count=1000000 "
)

// killedRuns kills each of three runs so many times, at random moments, and restarts it on the next of
// the given numbers of ranks. A kill hits the launcher, or rank 0 alone, and the restart follows at once.
func killedRuns(t *testing.T, kills int, ranks ...int) {
	for name, keys := range map[string]string{
		"hmc":      smallPlane + "sample.method=hmc sample.chains=3 output.every=5",
		"heatbath": smallCube + "output.every=3 measure.flow_time=0.04 measure.every=4",
		"flow":     smallPlane + "flow.order=0 train.method=none output.every=16",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, random := filepath.Join(t.TempDir(), "run"), rand.New(rand.NewPCG(1, uint64(len(name))))
			keys += " output.checkpoint_seconds=0.02 sample.count="
			for kill := range kills {
				before := textOf(filepath.Join(dir, "checkpoint.lfc"))
				p := launch(t, ranks[kill%len(ranks)], runWords(dir, keys+"1000000")...).writes(filepath.Join(dir, "job.toml"), "seed")
				// Most kills wait for a new checkpoint, so that the run gets on however slow the machine is.
				if p.writes(p.log, "kernels"); kill%4 != 3 {
					p.reaches(func() bool { return textOf(filepath.Join(dir, "checkpoint.lfc")) != before })
				}
				time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
				pid := p.Process.Pid
				if random.IntN(2) == 0 {
					var word string
					_, err := fmt.Sscan(textOf(filepath.Join(dir, ".lock")), &word, &word, &word, &pid)
					succeed(t, err)
				}
				if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
					t.Fatalf("the run ended by itself:\n%s", textOf(p.log))
				}
			}
			keys += strconv.Itoa(strings.Count(textOf(filepath.Join(dir, "history.csv")), "\n") + 50)
			launch(t, ranks[len(ranks)-1], runWords(dir, keys)...).ends(0, "plaquette")
			// The straight run takes the other's job, since the steps of a flow are chosen for the first count.
			straight := filepath.Join(t.TempDir(), "run")
			launch(t, 1, "run", filepath.Join(dir, "job.toml"), "--out", straight, "--set", "output.checkpoint_seconds=300").ends(0, "plaquette")
			sameResults(t, dir, straight)
			t.Logf("%d kills in %d steps", kills, strings.Count(textOf(filepath.Join(dir, "history.csv")), "\n")-1)
		})
	}
}

func TestKilledRuns(t *testing.T)    { killedRuns(t, 4, 1) }
func TestKilledRunsMPI(t *testing.T) { killedRuns(t, 2, 2, 1) }

func TestSignalsStopARun(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	for _, s := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGINT} {
		p := launch(t, 1, runWords(dir, endless)...)
		p.writes(p.log, "kernels").signal(s).ends(75, "run the same command again")
	}
	launch(t, 1, append(runWords(dir, endless), "--time-limit", "0:00")...).ends(75, "stopped early")
	cmd := latflowCommand(t, 1, runWords(dir, endless)...)
	cmd.Env = append(os.Environ(), fmt.Sprint("SLURM_JOB_END_TIME=", time.Now().Unix()))
	background(t, cmd).ends(75, "stopped early")
}

func TestCtrlCSavesThoughItEndsThePipe(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	cmd := latflowCommand(t, 1, runWords(dir, endless)...)
	pipe, err := cmd.StderrPipe()
	succeed(t, err)
	succeed(t, cmd.Start())
	for lines := bufio.NewScanner(pipe); lines.Scan() && !strings.Contains(lines.Text(), "on disk"); {
		t.Log(lines.Text())
	}
	pipe.Close()
	succeed(t, cmd.Process.Signal(syscall.SIGINT))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 75 || textOf(filepath.Join(dir, "checkpoint.lfc")) == "" {
		t.Errorf("got %v", err)
	}
}

func TestSignalStopsARunMPI(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	p := launch(t, 2, runWords(dir, endless)...).writes(filepath.Join(dir, "history.csv"), "\n0,").signal(syscall.SIGUSR1)
	// Once it has passed on a signal, the launcher of MPICH 4.0 may report 0 whatever the ranks return (pmodels/mpich#5930).
	version, _ := exec.Command(p.Args[0], "--version").Output()
	if <-p.ended; p.ProcessState.ExitCode() == 0 && strings.Contains(string(version), "HYDRA") {
		p.ends(0, "stopped early")
	} else {
		p.ends(75, "stopped early")
	}
	launch(t, 2, append(runWords(dir, endless), "--time-limit", "0:00")...).ends(75, "resuming after")
}

// The job comes through a pipe, so the signals arrive before it is even read.
func TestEarlySignals(t *testing.T) {
	t.Parallel()
	waiting := func() (*process, *os.File) {
		pipe := filepath.Join(t.TempDir(), "job.toml")
		succeed(t, syscall.Mkfifo(pipe, 0o666))
		words := runWords(filepath.Join(t.TempDir(), "run"), endless)
		words[1] = pipe
		p := launch(t, 1, words...)
		job, err := os.OpenFile(pipe, os.O_WRONLY, 0)
		succeed(t, err)
		return p, job
	}
	p, job := waiting()
	p.signal(syscall.SIGUSR1).writes(p.log, "saving and stopping")
	job.Close()
	p.ends(75, "stopped early")

	p, job = waiting()
	defer job.Close()
	p.signal(syscall.SIGINT).writes(p.log, "another Ctrl-C")
	time.Sleep(100 * time.Millisecond)
	p.signal(syscall.SIGINT).ends(130, "")
}

func TestAStopCutsALongWilsonFlowShort(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	p := launch(t, 1, runWords(dir, smallCube+"measure.flow_time=1000")...)
	p.writes(filepath.Join(dir, "configs", "0000000000.nersc"), "BEGIN_HEADER").signal(syscall.SIGTERM).ends(75, "stopped early")
	if flows := textOf(filepath.Join(dir, "wilson_flow.csv")); flows != "index,t,energy,q\n" {
		t.Errorf("the flow went on, to %d bytes", len(flows))
	}
}

func TestALiveRunKeepsItsFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	launch(t, 1, runWords(dir, endless+"sample.count=16")...).ends(0, "plaquette")
	summary := textOf(filepath.Join(dir, "summary.json"))
	live := launch(t, 1, runWords(dir, endless)...)
	live.writes(live.log, "resuming").signal(syscall.SIGSTOP) // it keeps its lock, and spares the processor
	launch(t, 1, "analyze", dir).ends(0, "nothing was written")
	launch(t, 1, runWords(dir, endless+"theory.beta=1")...).ends(2, "holds a different job")
	launch(t, 1, runWords(dir, endless)...).ends(1, fmt.Sprintf("in use by another latflow (process %d", live.Process.Pid))
	if textOf(filepath.Join(dir, "summary.json")) != summary {
		t.Error("the summary has changed")
	}
	next := launch(t, 1, append(runWords(dir, endless), "--time-limit", "0s")...)
	next.writes(next.log, "waiting")
	live.signal(syscall.SIGTERM).signal(syscall.SIGCONT).ends(75, "stopped early")
	next.ends(75, "resuming after")
}

// smallDisk mounts a file system, and returns a function that changes its options.
func smallDisk(t *testing.T, options string) (dir string, remount func(options string)) {
	dir = t.TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", options, "tmpfs", dir).CombinedOutput(); err != nil {
		t.Logf("cannot mount a tmpfs: %v: %s", err, out)
		need.Tool(t, "mount", false)
	}
	t.Cleanup(func() { succeed(t, exec.Command("umount", "-l", dir).Run()) })
	return dir, func(options string) { succeed(t, exec.Command("mount", "-o", "remount,"+options, dir).Run()) }
}

func fullDisk(t *testing.T, ranks int, keys string) {
	t.Parallel()
	keys += " output.checkpoint_seconds=0.001"
	straight := filepath.Join(t.TempDir(), "run")
	launch(t, 1, runWords(straight, keys+" output.checkpoint_seconds=300")...).ends(0, "plaquette")
	used := 0
	succeed(t, filepath.WalkDir(straight, func(path string, _ fs.DirEntry, err error) error {
		if !strings.HasSuffix(path, ".html") {
			used += len(textOf(path))
		}
		return err
	}))
	disk, remount := smallDisk(t, fmt.Sprint("size=", used*3/4))
	dir := filepath.Join(disk, "run")
	launch(t, ranks, runWords(dir, keys)...).ends(1, "no space left on device")
	history := textOf(filepath.Join(dir, "history.csv"))
	if !strings.HasSuffix(history, "\n") || !strings.HasPrefix(textOf(filepath.Join(straight, "history.csv")), history) {
		t.Errorf("the history is harmed:\n%s", history)
	}
	files, err := filepath.Glob(filepath.Join(dir, "configs", "*"))
	succeed(t, err)
	launch(t, 1, append([]string{"verify"}, files...)...).ends(0, ": ok")

	remount("ro")
	launch(t, ranks, runWords(dir, keys)...).ends(1, "read-only file system")
	remount("rw,size=100m")
	launch(t, 1, runWords(dir, keys+" output.checkpoint_seconds=300")...).ends(0, "resuming after")
	sameResults(t, dir, straight)
	remount("ro")
	launch(t, 1, runWords(dir, keys)...).ends(0, "plaquette") // a finished run is only read
}

func TestFullDiskInTheHistory(t *testing.T) {
	fullDisk(t, 1, smallPlane+"sample.method=heatbath sample.chains=1 output.every=10000 sample.count=2000")
}
func TestFullDiskInAConfiguration(t *testing.T) {
	fullDisk(t, 1, smallCube+"output.every=1 sample.count=12")
}
func TestFullDiskMPI(t *testing.T) { fullDisk(t, 2, smallCube+"output.every=1 sample.count=12") }
