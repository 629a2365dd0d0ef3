package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

// fataler is the part of testing.T that rapid.T has too.
type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func su(n int, size ...int) config.Shape { return config.Shape{N: n, Special: true, Size: size} }

// onRanks runs body on every rank of a grid, and insists that they agree on the error.
func onRanks(t fataler, grid []int, body func(comm.Comm) error) error {
	t.Helper()
	errs := make([]error, plainfield.Ranks(grid))
	must(t, commtest.Local(len(errs), func(c comm.Comm) error {
		errs[c.Rank()] = body(c)
		return nil
	}))
	for _, err := range errs {
		if (err == nil) != (errs[0] == nil) || err != nil && err.Error() != errs[0].Error() {
			t.Fatal("the ranks disagree:", errs)
		}
	}
	return errs[0]
}

func save(t fataler, path string, f *plainfield.Field, grid []int, o config.Options) error {
	t.Helper()
	o.Shape = f.Shape
	if o.Plaquette == 0 {
		o.Plaquette, o.LinkTrace = measured(f)
	}
	return onRanks(t, grid, func(c comm.Comm) error { return config.Write(c, path, f.Block(grid, c.Rank()), o) })
}

type loaded struct {
	*plainfield.Field
	header config.Header
	config.Deviations
}

// load reads a file as the program does: open, read, measure, check.
func load(t fataler, path string, grid []int) (loaded, error) {
	t.Helper()
	return loadWith(t, path, grid, config.Hints{})
}

func loadWith(t fataler, path string, grid []int, hints config.Hints) (l loaded, err error) {
	t.Helper()
	err = onRanks(t, grid, func(c comm.Comm) error {
		f, err := config.Open(c, path, hints)
		if err != nil {
			return err
		}
		defer f.Close()
		if c.Rank() == 0 {
			l.Field = plainfield.New(f.Shape)
		}
		c.Barrier()
		d, err := f.Read(l.Block(grid, c.Rank()), 2)
		if c.Rank() == c.Size()-1 {
			l.header, l.Deviations = f.Header, d
		}
		return err
	})
	if err != nil {
		return l, err
	}
	return l, l.header.Check(measured(l.Field))
}

func contents(t fataler, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	must(t, err)
	return b
}

// encoded returns the file that one rank writes.
func encoded(t testing.TB, f *plainfield.Field, o config.Options) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c")
	must(t, save(t, path, f, nil, o))
	return contents(t, path)
}

func fileOf(t testing.TB, b []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c")
	must(t, os.WriteFile(path, b, 0o600))
	return path
}

func unpack(t fataler, b []byte) []byte {
	t.Helper()
	d, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	must(t, err)
	b, err = d.DecodeAll(b, nil)
	must(t, err)
	return b
}

// pack returns an ordinary zstd stream.
func pack(t fataler, b []byte) []byte {
	t.Helper()
	var out strings.Builder
	e, err := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
	must(t, err)
	_, err = e.Write(b)
	must(t, errors.Join(err, e.Close()))
	return []byte(out.String())
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// refused checks that a file fails to load, on one rank and on four.
func refused(t testing.TB, b []byte, text string) {
	t.Helper()
	path := fileOf(t, b)
	for _, grid := range [][]int{nil, {2, 2}} {
		_, err := load(t, path, grid)
		wantError(t, err, text)
	}
}

// accepted checks that a file holds want, on one rank and on four, and as a zstd stream.
func accepted(t testing.TB, b []byte, want *plainfield.Field, tolerance float64) (l loaded) {
	t.Helper()
	for _, path := range []string{fileOf(t, pack(t, b)), fileOf(t, b)} {
		for _, grid := range [][]int{nil, {2, 2}} {
			var err error
			l, err = load(t, path, grid)
			must(t, err)
			must(t, l.header.Match(want.Shape))
			if d := l.Distance(want); !(d <= tolerance) {
				t.Errorf("grid %v: the field is off by %g", grid, d)
			}
		}
	}
	return l
}
