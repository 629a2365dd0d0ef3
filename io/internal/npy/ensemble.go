package npy

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"latflow/internal/fileformat"
	"latflow/io/internal/payload"
)

// These bound the files that are judged together, and their multiplications, N³ for a link, to about a second's work.
const pooledFiles, pooledWork = 1 << 12, 1 << 20

// An array is a file, and perhaps the rest of its ensemble.
type array struct {
	io.ReaderAt
	rest iter.Seq[io.ReaderAt]
}

// others yields the first files of the rest with the same header, as many as the bounds allow for these links of each.
func (a array) others(links payload.Shape) iter.Seq[io.ReaderAt] {
	return func(yield func(io.ReaderAt) bool) {
		if a.rest == nil {
			return
		}
		left := min(pooledFiles, pooledWork/links.Volume()/int64(links.N*links.N*links.N))
		dict, end, _ := readDict(a) // which has been parsed
		for r := range a.rest {
			otherDict, otherEnd, err := readDict(r)
			if left--; left <= 0 || err == nil && otherDict == dict && otherEnd == end && !yield(r) {
				return
			}
		}
	}
}

// CheckEnsemble refuses files if together they show another order of axes than each is read in, or angles where
// one is read as a scalar field. It leaves all other faults to Parse.
func CheckEnsemble(first io.ReaderAt, rest iter.Seq[io.ReaderAt], hints payload.Hints) error {
	pool := array{first, rest}
	l, err := parse(pool, hints)
	if order, ok := errors.AsType[orderError](err); ok && order.files > 1 {
		return err
	}
	if err != nil || l.Storage != payload.Angle || len(l.Size) == fileformat.MaxDim || hints.Axes.Order != nil || hints.Size != nil {
		return nil //nolint:nilerr // no file is in doubt, or Parse will report it
	}
	scalar := func(r io.ReaderAt) bool {
		alone, err := Parse(r, hints)
		return err == nil && alone.N == 0
	}
	mistaken := scalar(first)
	for r := range pool.others(l.Shape) {
		if mistaken = mistaken || scalar(r); mistaken {
			break
		}
	}
	if mistaken {
		return fmt.Errorf("the arrays hold U(1) angles, but one alone can pass for a scalar field: measure, verify or convert them with --axes %v", fileformat.CommonAxes(len(l.Size)))
	}
	return nil
}
