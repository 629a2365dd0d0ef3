package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"text/tabwriter"

	"latflow/jobs"
	"latflow/params"
)

type initCommand struct {
	Name string `arg:"" optional:"" name:"NAME" help:"The example to write. Without it, list them."`
}

func (c *initCommand) Run(a *app) error {
	if c.Name == "" {
		return listExamples(a)
	}
	example, err := jobs.Find(c.Name)
	if err != nil {
		return params.Usage("%w", err)
	}
	name, next := example.File, "latflow run "+example.File
	if strings.HasSuffix(name, ".sh") {
		next = "sbatch " + name + " JOB.toml"
	}
	return a.OnRoot(func() error {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists already, and is left as it is", name)
		} else if err != nil {
			return err
		}
		_, err = file.Write(example.Text)
		if err := errors.Join(err, file.Close()); err != nil {
			return errors.Join(err, os.Remove(name))
		}
		fmt.Fprintf(a.stderr, "wrote %s; next: %s\n", name, next)
		return nil
	})
}

func listExamples(a *app) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, example := range jobs.All() {
		if !a.json {
			fmt.Fprintf(table, "%s\t%s\n", example.Name, example.Summary)
		} else if err := json.NewEncoder(a.stdout).Encode(map[string]string{"name": example.Name, "summary": example.Summary}); err != nil {
			return err
		}
	}
	return table.Flush()
}
