package machine

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/fileformat"
	"latflow/io/config"
	"latflow/measure/archive"
)

func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // both arguments are valid
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkFiles moves 32⁴ between the engine's tiles and a file, beside cp and sync of that
// file, on GOMAXPROCS threads. Both directions include measuring the header's values.
func BenchmarkFiles(b *testing.B) {
	must := func(b *testing.B, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	m, err := New(comm.Self(), runtime.GOMAXPROCS(0), 1, "")
	must(b, err)
	shape := config.Shape{N: 3, Special: true, Size: []int{32, 32, 32, 32}}
	team, err := m.Spread(shape)
	must(b, err)
	defer team.Close()
	port, U := archive.NewPorts(team, shape, m.Threads)[0], team.Members[0].NewConfiguration()
	port.Space.Hot(U, fields.Draw{Key: fields.NewKey(1)})
	for _, o := range []config.Options{
		{Format: fileformat.NERSC}, {Format: fileformat.NERSC, Compress: true}, {Format: fileformat.ILDG}, {Format: fileformat.OpenQCD}, {Format: fileformat.NPY}, {Format: fileformat.MILC},
	} {
		o.Shape = shape
		write := func(path string) error { return port.Write(path, o, U, 0) }
		b.Run(o.Extension()[1:], func(b *testing.B) {
			path, other := filepath.Join(b.TempDir(), "c"), filepath.Join(b.TempDir(), "other")
			must(b, write(path))
			timed := func(name string, do func() error) {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					var used time.Duration
					for b.Loop() {
						before := processorTime()
						must(b, do())
						used += processorTime() - before
						b.StopTimer()
						must(b, os.RemoveAll(other))
						b.StartTimer()
					}
					b.ReportMetric(used.Seconds()/float64(b.N), "cpu-s/op")
				})
			}
			timed("cp", func() error { return exec.Command("sh", "-c", `cp "$0" "$1" && sync "$1"`, path, other).Run() })
			timed("write", func() error { return write(other) })
			timed("read", func() error { _, err := port.Read(path, config.Hints{}, U, 0); return err })
		})
	}
}
