package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"latflow/internal/fileformat"
	"latflow/internal/lie"
	"latflow/io/internal/hirep"
	"latflow/io/internal/ildg"
	"latflow/io/internal/lime"
	"latflow/io/internal/milc"
	"latflow/io/internal/nersc"
	"latflow/io/internal/npy"
	"latflow/io/internal/openqcd"
	"latflow/io/internal/payload"
	"latflow/io/internal/seekable"
)

// description is what rank 0 finds out about a file.
type description struct {
	Format     fileformat.Format
	Layout     payload.Layout
	Compressed bool
	Gzip       bool
	Index      seekable.Index
}

func (d description) source(f io.ReaderAt) payload.Source {
	if d.Gzip {
		// Its checksum comes last, where every parser looks for the end of the file.
		return payload.Streamed(f, func() payload.Decoder { return new(gzip.Reader) }, explainGzip)
	}
	if d.Compressed {
		return d.Index.Source(f)
	}
	return payload.Plain(f)
}

func explainGzip(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("gzip: %w", payload.ErrTruncated)
	}
	return fmt.Errorf("the file is corrupt: %w", err)
}

// describeCompression finds out how to get at a file's content.
func describeCompression(f io.ReaderAt, size int64) (d description, err error) {
	head, err := readHead(f)
	d.Gzip = bytes.HasPrefix(head, []byte{0x1f, 0x8b, 8}) // the magic number, and the one method that gzip has
	if d.Compressed = seekable.Recognize(head); d.Compressed {
		d.Index, err = seekable.ReadIndex(f, size)
	}
	return d, err
}

func describe(f io.ReaderAt, size int64, hints Hints) (description, error) {
	d, err := describeCompression(f, size)
	if err != nil {
		return d, err
	}
	r := d.source(f).NewReader()
	head, err := readHead(r)
	if err != nil {
		return d, err
	}
	switch {
	case len(head) == 0:
		return d, errors.New("the file is empty")
	case nersc.Recognize(head):
		d.Format = fileformat.NERSC
		d.Layout, err = nersc.Parse(r)
	case lime.Recognize(head):
		var plain bool
		d.Format = fileformat.ILDG
		if d.Layout, plain, err = ildg.Parse(r, hints.Size); plain {
			d.Format = fileformat.SciDAC
		}
	case npy.Recognize(head):
		d.Format = fileformat.NPY
		d.Layout, err = npy.Parse(r, hints)
	case milc.Recognize(head):
		d.Format = fileformat.MILC
		d.Layout, err = milc.Parse(r)
	case openqcd.Recognize(head): // these two come last, since they have no magic number
		d.Format = fileformat.OpenQCD
		d.Layout, err = openqcd.Parse(r)
	case hirep.Recognize(head):
		d.Format = fileformat.HiRep
		d.Layout, err = hirep.Parse(r)
	case len(head) < 16:
		return d, fmt.Errorf("%w, or is not a configuration: it has only %d bytes", payload.ErrTruncated, len(head))
	default:
		return d, errors.New("unknown format: not a NERSC, ILDG, SciDAC, openQCD, MILC, HiRep or npy configuration")
	}
	if l := &d.Layout; err == nil && l.GroupInferred && l.N > 1 {
		l.Special, err = d.looksSpecial(d.source(f))
	}
	if l := &d.Layout; err == nil && d.Format.HoldsOpen() && l.N > 0 && len(l.Size) > 1 {
		l.Open, err = d.looksOpen(d.source(f))
	}
	if err != nil {
		return d, fmt.Errorf("%s format: %w", d.Format, err)
	}
	return d, nil
}

// readHead returns enough of the start of a file to recognise any format.
func readHead(r io.ReaderAt) ([]byte, error) { return payload.ReadUpTo(r, 64, 0) }

// sidecar returns the plaquette in the optional ".info" file beside a MILC file.
func sidecar(path string, sum payload.Sum) Stated {
	f, _, err := payload.OpenRegular(strings.TrimSuffix(strings.TrimSuffix(path, ".zst"), ".gz") + ".info")
	if err != nil {
		return Stated{}
	}
	defer f.Close()
	const longest = 1 << 16
	text, err := payload.ReadUpTo(f, longest, 0)
	if err != nil {
		return Stated{}
	}
	return milc.SidecarPlaquette(string(text), sum)
}

// peekSide is the side of the square of sites that stands for a whole file.
const peekSide = 4

// A patch is a Block of the first sites along the first two axes.
type patch struct {
	size  []int
	reals []float64
}

func (p patch) Box() (origin, size []int)        { return make([]int, len(p.size)), p.size }
func (p patch) ReadRow(at []int, dst []float64)  { copy(dst, p.from(at)) }
func (p patch) WriteRow(at []int, src []float64) { copy(p.from(at), src) }

func (p patch) from(at []int) []float64 {
	return p.reals[payload.Index(at, p.size)*int64(len(p.reals))/Shape{Size: p.size}.Volume():]
}

// peek returns the numbers of a few sites, unchecked.
func (d description) peek(src payload.Source) ([]float64, error) {
	p := patch{size: slices.Repeat([]int{1}, len(d.Layout.Size))}
	for axis := range min(len(p.size), 2) {
		p.size[axis] = min(d.Layout.Size[axis], peekSide)
	}
	p.reals = make([]float64, Shape{Size: p.size}.Volume()*int64(d.Layout.SiteReals()))
	_, err := driverOf(d.Format).read(&payload.Transfer{Layout: d.Layout, Block: p}, src)
	return p.reals, err
}

// looksSpecial reports whether the first links have determinant 1, but for the sign of an antiperiodic boundary.
func (d description) looksSpecial(src payload.Source) (bool, error) {
	d.Layout.Special = true
	reals, err := d.peek(src)
	return payload.AreSpecial(reals, d.Layout.N), err
}

// A lastSite is a Block of the first site of the last time slice.
type lastSite struct {
	origin []int
	reals  []float64
}

func (s lastSite) Box() (origin, size []int)       { return s.origin, slices.Repeat([]int{1}, len(s.origin)) }
func (s lastSite) ReadRow(_ []int, dst []float64)  { copy(dst, s.reals) }
func (s lastSite) WriteRow(_ []int, src []float64) { copy(s.reals, src) }

// looksOpen reports whether that site lacks its time link. No header says so.
func (d description) looksOpen(src payload.Source) (bool, error) {
	time := len(d.Layout.Size) - 1
	site := lastSite{append(make([]int, time), d.Layout.Size[time]-1), make([]float64, d.Layout.SiteReals())}
	_, err := driverOf(d.Format).read(&payload.Transfer{Layout: d.Layout, Block: site}, src)
	return payload.LacksTimeLink(lie.Complexes(site.reals), d.Layout.N), err
}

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
