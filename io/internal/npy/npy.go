// Package npy knows NumPy's array files. The axes are those of the common
// order: (t, z, y, x, direction, row, column) of complex numbers for links,
// (t, z, y, x) of reals for a scalar field, and (row, column) for one matrix.
// Other orders are read if they are stated, and U(1) also as angles or as phases.
//
// Ranks share the numbers, so only the header is handled here. npyio cannot write one without the whole
// array in memory, and its reader panics on a damaged one; a test has it read our files instead.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"latflow/internal/fileformat"
	"latflow/internal/phrase"
	"latflow/io/internal/payload"
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 1 << 16
)

var (
	descr  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>])(f4|f8|c8|c16)['"]`)
	cOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*False`)
	tuple  = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,]*)\)`)
)

// Recognize reports whether a file that starts with head is in this format.
func Recognize(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// Parse reads the header, and checks that the file is as long as it says, and that its links fit the order of its axes.
func Parse(r io.ReaderAt, hints payload.Hints) (payload.Layout, error) {
	return parse(array{ReaderAt: r}, hints)
}

func parse(r array, hints payload.Hints) (l payload.Layout, err error) {
	dict, end, err := readDict(r)
	if err != nil {
		return l, err
	}
	dtype, shape := descr.FindStringSubmatch(dict), tuple.FindStringSubmatch(dict)
	switch {
	case dtype == nil:
		return l, errors.New("the array is not of complex128, complex64, float64 or float32")
	case !cOrder.MatchString(dict):
		return l, errors.New("the array is not in C order: save numpy.ascontiguousarray of it")
	case shape == nil:
		return l, errors.New("the header gives no shape")
	}
	l.Offset, l.Little, l.Precision = end, dtype[1] == "<", 64
	if dtype[2] == "f4" || dtype[2] == "c8" {
		l.Precision = 32
	}
	var lengths []int
	for field := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		length, err := strconv.Atoi(field)
		if err != nil {
			return l, fmt.Errorf("lattice too large: an axis of %.40s", field)
		}
		lengths = append(lengths, length)
	}
	if dtype[2][0] == 'c' {
		l, err = parseComplex(r, l, lengths, hints.Axes)
	} else {
		l, err = parseReal(r, l, lengths, hints)
	}
	if slices.Equal(l.Axes.Order, fileformat.CommonAxes(len(l.Size)).Order) {
		l.Axes.Order = nil // which is read faster
	}
	return l, err
}

// parseComplex describes matrices, or U(1) without the axes of row and column.
func parseComplex(r array, l payload.Layout, shape []int, axes fileformat.Axes) (payload.Layout, error) {
	l.N, l.GroupInferred = 1, true
	if k := len(shape) - 2; k >= 0 && shape[k] > 0 && shape[k] == shape[k+1] && len(shape) != len(axes.Order) {
		if k == 0 {
			l.N = shape[k]
			return l, l.CheckLength(r)
		}
		if hasDirection(shape[:k]) {
			l.N, shape = shape[k], shape[:k]
		}
	}
	l, f, err := parseLinks(r, l, shape, axes)
	if err == nil {
		err = f.check(l.Axes, axes.Order != nil)
	}
	return l, err
}

// parseReal describes a scalar field, or U(1) angles. Where the shape allows both, the hints or else the numbers decide.
func parseReal(r array, l payload.Layout, shape []int, hints payload.Hints) (payload.Layout, error) {
	axes, possible := hints.Axes, len(shape) > 2 && hasDirection(shape)
	stated := axes.Order != nil && !axes.Scalar || possible && (len(shape) > fileformat.MaxDim || len(shape) == len(hints.Size)+1)
	if stated || possible && !axes.Scalar && len(shape) != len(hints.Size) {
		angles := l
		angles.N, angles.Storage = 1, payload.Angle
		angles, f, err := parseLinks(r, angles, shape, axes)
		if err != nil {
			return angles, err
		}
		if stated || f.holdsAngles() {
			if err = f.check(angles.Axes, axes.Order != nil); err != nil {
				err = fmt.Errorf("the array holds U(1) angles, but %w", err)
			}
			return angles, err
		}
	}
	if axes.Order == nil {
		axes = fileformat.CommonAxes(len(shape))
	} else if axes.Dims() != len(shape) {
		return l, fmt.Errorf("--axes %v does not fit an array of the shape %v", axes, shape)
	}
	setAxes(&l, append(shape, 1), axes)
	return l, l.CheckLength(r)
}

// hasDirection reports whether a shape could be that of a lattice and its directions.
func hasDirection(shape []int) bool {
	dims := len(shape) - 1
	return dims >= 1 && dims <= fileformat.MaxDim && slices.Contains(shape, dims)
}

// parseLinks lays out links in the given order or else the common one, and sees how that fits them. The shape ends before row and column.
func parseLinks(r array, l payload.Layout, shape []int, axes fileformat.Axes) (payload.Layout, fit, error) {
	dims := len(shape) - 1
	switch {
	case !hasDirection(shape):
		return l, fit{}, fmt.Errorf("the axes %.80s are not those of a lattice and its directions, followed by row and column", fmt.Sprint(shape))
	case l.N > payload.MaxJudgedN:
		return l, fit{}, fmt.Errorf("links of size %d: the limit is %d", l.N, payload.MaxJudgedN)
	case axes.Order == nil:
		axes = fileformat.CommonAxes(dims)
	case axes.Scalar || axes.Dims() != dims:
		return l, fit{}, fmt.Errorf("--axes %v does not fit links in %d dimensions, whose usual axes are %v", axes, dims, fileformat.CommonAxes(dims))
	}
	// The length is the same for every order that the shape allows.
	allowed := axes
	if shape[slices.Index(axes.Order, dims)] != dims {
		allowed = directionAt(slices.Index(shape, dims), dims)
	}
	setAxes(&l, shape, allowed)
	if err := l.CheckLength(r); err != nil {
		return l, fit{}, err
	}
	l.Axes = axes
	f, err := fitOrders(r, l, shape, axes)
	return l, f, err
}

// directionAt is the common order, with the direction moved to another place.
func directionAt(place, dims int) fileformat.Axes {
	return fileformat.Axes{Order: slices.Insert(fileformat.CommonAxes(dims).Order[:dims], place, dims)}
}

// setAxes gives the layout the extents of an array in that order.
func setAxes(l *payload.Layout, shape []int, axes fileformat.Axes) {
	lengths := make([]int, len(shape))
	for i, axis := range axes.Order {
		lengths[axis] = shape[i]
	}
	l.Size, l.Axes = lengths[:axes.Dims()], axes
}

// readDict returns the header's Python dictionary, and the offset after it.
func readDict(r io.ReaderAt) (string, int64, error) {
	var head [12]byte
	if err := payload.ReadFull(r, head[:], 0); err != nil {
		return "", 0, err
	}
	start, length := int64(12), binary.LittleEndian.Uint32(head[8:])
	switch head[6] {
	case 1:
		start, length = 10, length&0xFFFF
	case 2, 3:
	default:
		return "", 0, fmt.Errorf("unknown version %d", head[6])
	}
	if length > maxHeader {
		return "", 0, fmt.Errorf("a header of %d bytes: the limit is %d", length, maxHeader)
	}
	dict := make([]byte, length)
	err := payload.ReadFull(r, dict, start)
	return string(dict), start + int64(length), err
}

// Wrap returns the bytes before and after the numbers.
func Wrap(l payload.Layout, _ payload.Info) (head, tail []byte) {
	shape := slices.Clone(l.Size)
	slices.Reverse(shape)
	order, dtype := ">", fmt.Sprint("f", l.Precision/8)
	if l.Little {
		order = "<"
	}
	if l.N > 0 {
		if len(shape) > 0 {
			shape = append(shape, len(shape))
		}
		shape, dtype = append(shape, l.N, l.N), fmt.Sprint("c", l.Precision/4)
	}
	lengths := phrase.Extents(shape, ", ")
	if len(shape) == 1 {
		lengths += ","
	}
	dict := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, dtype, lengths)
	dict += strings.Repeat(" ", -(10+len(dict)+1)&63) + "\n" // the numbers start at a multiple of 64
	head = binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(dict)))
	return append(head, dict...), nil
}

// These bound the files that are judged together, and their multiplications, N³ for a link, to about a second's work.
const pooledFiles, pooledWork = 1 << 12, 1 << 20
