// Package npy knows NumPy's array files. The axes are those of the common
// order: (t, z, y, x, direction, row, column) of complex numbers for links,
// (t, z, y, x) of reals for a scalar field, and (row, column) for one matrix.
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

	"latflow/io/internal/payload"
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 1 << 16
	// sampleReals bounds the links whose determinants tell SU(N) from U(N).
	sampleReals = 1 << 12
)

var (
	descr  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>])(f4|f8|c8|c16)['"]`)
	cOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*False`)
	axes   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,]*)\)`)
)

// Recognize reports whether a file that starts with head is in this format.
func Recognize(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// Parse reads the header, and checks that the file is as long as it says.
func Parse(r io.ReaderAt) (l payload.Layout, err error) {
	dict, end, err := readDict(r)
	if err != nil {
		return l, err
	}
	dtype, shape := descr.FindStringSubmatch(dict), axes.FindStringSubmatch(dict)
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
	if l.Shape, err = parseAxes(shape[1], dtype[2][0] == 'c'); err != nil {
		return l, err
	}
	if more, err := l.Probe(r); err != nil {
		return l, err
	} else if more {
		return l, fmt.Errorf("the file is longer than %v needs", l.Shape)
	}
	if l.N > 1 {
		link := int64(2 * l.N * l.N)
		sample := make([]float64, link*min(sampleReals/link+1, l.Volume()*int64(l.Links())))
		stored := make([]byte, len(sample)*l.Precision/8)
		if err := payload.ReadFull(r, stored, l.Offset); err != nil {
			return l, err
		}
		l.Get(sample, stored)
		l.Special, l.GroupInferred = payload.AreSpecial(sample, l.N), true
	}
	return l, nil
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

func parseAxes(text string, links bool) (s payload.Shape, err error) {
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		extent, err := strconv.Atoi(field)
		if err != nil {
			return s, fmt.Errorf("lattice too large: an axis of %.40s", field)
		}
		s.Size = append(s.Size, extent)
	}
	slices.Reverse(s.Size)
	if a := s.Size; links {
		if len(a) < 2 || a[0] < 1 || a[0] != a[1] || len(a) > 2 && (a[2] != len(a)-3 || a[2] == 0) {
			return s, fmt.Errorf("the axes (%.80s) are not (t, ..., x, direction, row, column)", text)
		}
		s.N, s.Size = a[0], a[min(len(a), 3):]
	}
	return s, s.Validate()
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
	tuple := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		tuple += ","
	}
	dict := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, dtype, tuple)
	dict += strings.Repeat(" ", -(10+len(dict)+1)&63) + "\n" // the numbers start at a multiple of 64
	head = binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(dict)))
	return append(head, dict...), nil
}
