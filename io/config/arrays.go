package config

import (
	"fmt"
	"io"

	"latflow/io/internal/npy"
	"latflow/io/internal/payload"
)

// CheckArrays refuses NumPy arrays that are each too small or too hot to show that they would be
// misread, but show it together. The first file decides which are alike. It reads on this rank alone.
func CheckArrays(paths []string, hints Hints) (err error) {
	if len(paths) < 2 {
		return nil
	}
	rest := func(yield func(io.ReaderAt) bool) {
		for i, more := 1, true; more && i < len(paths); i++ {
			withArray(paths[i], func(r io.ReaderAt) { more = yield(r) })
		}
	}
	withArray(paths[0], func(first io.ReaderAt) { err = npy.CheckEnsemble(first, rest, hints) })
	if err != nil {
		return fmt.Errorf("%s and the files like it: %w", paths[0], err)
	}
	return nil
}

// withArray lends the content of a file, if that is a NumPy array. Whoever opens it later reports its faults.
func withArray(path string, use func(io.ReaderAt)) {
	file, size, err := payload.OpenRegular(path)
	if err != nil {
		return
	}
	defer file.Close()
	if d, err := describeCompression(file, size); err == nil {
		r := d.source(file).NewReader()
		if head, _ := readHead(r); npy.Recognize(head) {
			use(r)
		}
	}
}
