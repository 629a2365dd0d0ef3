package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"
)

// manCommand prints latflow(1) from the same grammar as --help.
type manCommand struct{}

const manEnding = `.SH ENVIRONMENT
.TP
.B LATFLOW_KERNELS
Forces a set of kernels: avx512, avx2 or go.
.TP
.B SLURM_JOB_END_TIME
A run saves its state and stops ahead of this time.
.SH EXIT STATUS
0 done, 1 failed, 2 bad usage or a bad job, 75 stopped early and resumable.
.SH EXAMPLES
.nf
latflow init su3\-luscher
latflow run su3\-luscher.toml
.fi
.SH SEE ALSO
The folder docs of the source or of the archive, which describes the job file and the run folder.
`

func (manCommand) Run(a *app, context *kong.Context) error {
	var page strings.Builder
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`).Replace
	entry := func(name, help string) { fmt.Fprintf(&page, ".TP\n.B %s\n%s\n", escape(name), escape(help)) }
	root := context.Model.Node
	fmt.Fprintf(&page, ".TH LATFLOW 1\n.SH NAME\nlatflow \\- %s\n.SH SYNOPSIS\n.B latflow\n.I command\n.RI [ flags ]\n.SH FLAGS\n", escape(root.Help))
	for _, flag := range root.Flags {
		entry(flag.String(), flag.Help)
	}
	page.WriteString(".SH COMMANDS\n")
	for _, command := range root.Leaves(true) {
		fmt.Fprintf(&page, ".SS %s\n%s\n", escape(command.Summary()), escape(command.Help))
		for _, argument := range command.Positional {
			entry(argument.Name, argument.Help)
		}
		for _, flag := range command.Flags {
			entry(flag.String(), flag.Help)
		}
	}
	_, err := io.WriteString(a.stdout, page.String()+manEnding)
	return err
}
