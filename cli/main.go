// Package cli is the command line. It is the only package that prints.
package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"

	"latflow/cli/bench"
	"latflow/decomp/comm"
	"latflow/internal/kernel"
	"latflow/io/config"
	"latflow/params"
	"latflow/run"
)

// statusFailed is the exit status of an error that names none.
const statusFailed = 1

// maxThreads is a limit against typing errors.
const maxThreads = 4096

// ballastBytes of the heap are never touched, and make collections rarer. Without them a small lattice spends a tenth of its time in those.
const ballastBytes = 8 << 20

type grammar struct {
	Run     runCommand     `cmd:"" help:"Train if the job needs a model, sample, analyse, and print the results."`
	Train   trainCommand   `cmd:"" help:"Train the job's model."`
	Sample  sampleCommand  `cmd:"" help:"Sample with a model that is already trained, or with a local method."`
	Scan    scanCommand    `cmd:"" help:"Run a job for each value of one key, with one table and one report."`
	Analyze analyzeCommand `cmd:"" help:"Make a run's summary again from its CSV files."`
	Compare compareCommand `cmd:"" help:"Say whether runs agree, and which is cheaper per independent sample."`
	Exact   exactCommand   `cmd:"" help:"Print the exact answers, where they exist."`
	Measure measureCommand `cmd:"" help:"Print the observables of configuration files, or analyse them as an ensemble."`
	Verify  verifyCommand  `cmd:"" help:"Check the checksum, header values, unitarity and finiteness of configuration files."`
	Convert convertCommand `cmd:"" help:"Write a configuration file in another format."`
	Replay  replayCommand  `cmd:"" help:"Rebuild one configuration of a flow run from its model and seed."`
	Inspect inspectCommand `cmd:"" help:"Print what a model holds, and with files, their log q and the ESS seen from the target's side."`
	Init    initCommand    `cmd:"" help:"List the example jobs, or write one into the current folder."`
	Bench   benchCommand   `cmd:"" help:"Time the kernels and samplers beside their baselines."`
	Man     manCommand     `cmd:"" hidden:"" help:"Print the manual page."`

	Threads int              `placeholder:"N" help:"Threads of each rank. The default is its share of the processors."`
	JSON    bool             `name:"json" help:"Print results as JSON, one object per line."`
	Version kong.VersionFlag `help:"Print the version."`
}

// An app is what commands work with. On ranks other than 0 its writers discard.
type app struct {
	*run.Machine
	world          *comm.World
	hints          config.Hints
	json           bool
	stdout, stderr io.Writer
	progress       *progress
}

// exit ends the parser early, after --help or --version.
type exit int

// Main runs a command, and returns the exit status.
func Main(args []string) (status int) {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	interrupts := watchInterrupts()
	world, err := comm.Start()
	if err != nil {
		return complain(os.Stderr, err)
	}
	a := &app{world: world, stdout: os.Stdout, stderr: os.Stderr}
	if world.Rank() > 0 {
		a.stdout, a.stderr = io.Discard, io.Discard
	}
	a.progress = newProgress(a.stderr)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case exit:
			status = int(cause)
		default:
			// The other ranks know nothing of this, and would wait for ever.
			status = complain(os.Stderr, fmt.Errorf("%v", cause))
			if _, known := cause.(error); !known || errors.As(cause.(error), new(runtime.Error)) {
				os.Stderr.Write(debug.Stack())
			}
			if world.Size() > 1 {
				world.Abort(status)
			}
		}
		world.Close()
	}()
	err = a.execute(args, interrupts)
	a.progress.finish()
	return complain(a.stderr, err)
}

func (a *app) execute(args []string, interrupts *interrupts) error {
	var g grammar
	parser := kong.Must(&g, kong.Name("latflow"), kong.Bind(a), kong.Writers(a.stdout, a.stderr),
		kong.Description("Lattice field theory ensembles from normalizing flows, HMC and the heatbath."),
		kong.Exit(func(status int) { panic(exit(status)) }),
		kong.Vars{"version": version(a.world), "parts": strings.Join(benchParts(), ", "), "kinds": strings.Join(bench.Kinds(), ", ")},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	context, err := parser.Parse(args)
	if err != nil {
		return params.Usage("%w; see latflow --help", err)
	}
	if g.Threads < 0 || g.Threads > maxThreads {
		return params.Usage("--threads must be from 1 to %d", maxThreads)
	}
	if a.Machine, err = run.NewMachine(a.world, cmp.Or(g.Threads, a.world.Threads), a.world.NodeRanks, os.Getenv("LATFLOW_KERNELS")); err != nil {
		return params.Usage("LATFLOW_KERNELS: %w", err)
	}
	a.json = g.JSON
	return context.Run(a, interrupts)
}

// complain prints an error, if there is one, and returns the exit status.
func complain(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(w, "latflow:", err)
	var known interface{ ExitStatus() int }
	if errors.As(err, &known) {
		return known.ExitStatus()
	}
	return statusFailed
}

// A result prints as text, and marshals to JSON.
type result interface{ WriteText(w io.Writer) error }

func (a *app) print(r result) error {
	a.progress.finish()
	if a.json {
		return json.NewEncoder(a.stdout).Encode(r)
	}
	return r.WriteText(a.stdout)
}

// commit is set by the Makefile, through the linker.
var commit = "unknown"

func version(world *comm.World) string {
	var kernels []string
	for _, set := range kernel.Available() {
		kernels = append(kernels, set.Name)
	}
	return fmt.Sprintf("latflow, commit %s, %s %s/%s\nkernels: %s\nMPI: %s",
		commit, runtime.Version(), runtime.GOOS, runtime.GOARCH, strings.Join(kernels, ", "), cmp.Or(world.Library, "none"))
}
