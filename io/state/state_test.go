package state

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deal gives the chains in turn to groups of ranks, each group a grid.
func deal(chains []*plainfield.Field, c comm.Comm, grid []int) (parts []Part) {
	per := plainfield.Ranks(grid)
	for i := c.Rank() / per; i < len(chains); i += c.Size() / per {
		parts = append(parts, Part{i, chains[i].Block(grid, c.Rank()%per)})
	}
	return parts
}

func random(s config.Shape, count int) (Contents, []*plainfield.Field) {
	var chains []*plainfield.Field
	for i := range count {
		chains = append(chains, plainfield.Gaussian(s, uint64(i)))
	}
	return Contents{[]byte(`{"step": 7}`), count, s}, chains
}

func load(c comm.Comm, path string, into func(Contents) []Part) error {
	f, err := Open(c, path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Read(into(f.Contents), 2)
}

func TestAnyRanks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	for _, c := range []struct {
		shape config.Shape
		count int
		grid  []int
	}{
		{config.Shape{N: 3, Special: true, Size: []int{4, 3, 2, 5}}, 3, []int{2}},
		{config.Shape{N: 1, Size: []int{6, 6}}, 1, []int{2, 2}},
		{config.Shape{Size: []int{5, 4}}, 5, []int{1, 2}},
		{config.Shape{N: 4}, 8, nil},
		{config.Shape{}, 0, nil},
	} {
		contents, chains := random(c.shape, c.count)
		must(t, Write(comm.Self(), path, contents, deal(chains, comm.Self(), nil), 1))
		serial, err := os.ReadFile(path)
		must(t, err)
		must(t, commtest.Local(4, func(r comm.Comm) error { return Write(r, path, contents, deal(chains, r, c.grid), 2) }))
		if parallel, _ := os.ReadFile(path); !bytes.Equal(serial, parallel) || int64(len(serial)) != contents.FileSize() {
			t.Errorf("%v: the bytes depend on the ranks, or FileSize is wrong", c.shape)
		}
		var back []*plainfield.Field
		for range chains {
			back = append(back, plainfield.New(c.shape))
		}
		must(t, commtest.Local(3, func(r comm.Comm) error {
			return load(r, path, func(got Contents) []Part {
				if !reflect.DeepEqual(got, contents) {
					t.Errorf("read %+v, want %+v", got, contents)
				}
				return deal(back, r, nil)
			})
		}))
		if !reflect.DeepEqual(back, chains) {
			t.Errorf("%v: wrong fields", c.shape)
		}
	}
}

func smallFile(t testing.TB, path string) []byte {
	contents, chains := random(config.Shape{Size: []int{2, 2}}, 2)
	must(t, Write(comm.Self(), path, contents, deal(chains, comm.Self(), nil), 1))
	b, err := os.ReadFile(path)
	must(t, err)
	return b
}

func loadAll(path string) (contents Contents, parts []Part, err error) {
	err = load(comm.Self(), path, func(c Contents) []Part {
		for i := range c.Count {
			parts = append(parts, Part{i, plainfield.New(c.Shape).Block(nil, 0)})
		}
		contents = c
		return parts
	})
	return contents, parts, err
}

func TestAnyDamageIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	good := smallFile(t, path)
	n := len(good)
	damaged := [][]byte{slices.Concat(good[:n-16], good[n-8:], good[n-16:n-8])} // two sites swapped
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		damaged = append(damaged, flipped, good[:i])
	}
	for i, b := range damaged {
		must(t, os.WriteFile(path, b, 0o600))
		if _, _, err := loadAll(path); err == nil {
			t.Errorf("damage %d passed", i)
		}
	}
}

func TestIncompleteIsNotWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	contents, chains := random(config.Shape{Size: []int{2, 2}}, 2)
	for want, parts := range map[string][]Part{
		"no rank holds configuration 1": {{0, chains[0].Block(nil, 0)}},
		"hold 2 sites":                  {{0, chains[0].Block([]int{2}, 0)}},
		"no configuration 2":            {{2, chains[0].Block(nil, 0)}},
	} {
		if err := Write(comm.Self(), path, contents, parts, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(t, commtest.Local(2, func(c comm.Comm) error {
		if _, err := Open(c, path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("rank %d: %v", c.Rank(), err)
		}
		return nil
	}))
}

func FuzzRead(f *testing.F) {
	path := filepath.Join(f.TempDir(), "s")
	f.Add(smallFile(f, path))
	f.Fuzz(func(t *testing.T, b []byte) {
		must(t, os.WriteFile(path, b, 0o600))
		contents, parts, err := loadAll(path)
		if err != nil {
			return
		}
		must(t, Write(comm.Self(), path, contents, parts, 1))
		if again, _ := os.ReadFile(path); !bytes.Equal(again, b) {
			t.Fatal("accepted a file that Write does not give")
		}
	})
}
