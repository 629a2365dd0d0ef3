package config_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/internal/testkit/plainfield"
	"latflow/io/config"
)

// BenchmarkFiles times 32⁴ beside cp and sync of the same file, all from the
// page cache, on GOMAXPROCS threads.
func BenchmarkFiles(b *testing.B) {
	f, pool := plainfield.New(su(3, 32, 32, 32, 32)), randomField(su(3, 16, 16, 16, 16), 1)
	for _, o := range []config.Options{
		{Format: fileformat.NERSC}, {Format: fileformat.ILDG}, {Format: fileformat.OpenQCD}, {Format: fileformat.MILC}, {Format: fileformat.NPY},
		{Format: fileformat.NERSC, Compress: true}, {Format: fileformat.NERSC, Compress: true, Precision: 32},
		{Format: fileformat.ILDG, Compress: true},
	} {
		o.Shape, o.Threads = f.Shape, runtime.GOMAXPROCS(0)
		b.Run(o.Extension()[1:]+map[int]string{32: "-single"}[o.Precision], func(b *testing.B) {
			// Fill afresh, since reading single precision rounds the field.
			for rest := f.Reals; len(rest) > 0; {
				rest = rest[copy(rest, pool.Reals):] // the period is far longer than a zstd frame
			}
			dir := b.TempDir()
			path, other := filepath.Join(dir, "c"), filepath.Join(dir, "other")
			must(b, config.Write(comm.Self(), path, f.Block(nil, 0), o))
			info, err := os.Stat(path)
			must(b, err)
			run := func(name string, do func() error) {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						must(b, do())
						b.StopTimer()
						must(b, os.RemoveAll(other))
						b.StartTimer()
					}
					b.ReportMetric(float64(info.Size()), "file-B")
				})
			}
			run("cp", func() error { return exec.Command("sh", "-c", `cp "$0" "$1" && sync "$1"`, path, other).Run() })
			run("write", func() error { return config.Write(comm.Self(), other, f.Block(nil, 0), o) })
			run("read", func() error {
				file, err := config.Open(comm.Self(), path, config.Hints{})
				if err != nil {
					return err
				}
				defer file.Close()
				_, err = file.Read(f.Block(nil, 0), o.Threads)
				return err
			})
		})
	}
}
