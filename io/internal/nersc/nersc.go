// Package nersc knows the NERSC archive format: a text header, then SU(N)
// links in the common order.
package nersc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"latflow/io/internal/payload"
)

const (
	maxHeader = 1 << 18
	// tolerance is that of Grid and Chroma for the plaquette: files in
	// circulation have been held to no more.
	tolerance = 1e-5
	// maxLabel keeps a line under the 128 bytes that some readers allow.
	maxLabel = 100
	labelKey = "ENSEMBLE_LABEL"
)

var datatype = regexp.MustCompile(`^4D_SU(\d{1,4})_GAUGE(?:_(SMALL)|_(\d+)X(\d+))?$`)

// Recognize reports whether a file that starts with head is in this format.
func Recognize(head []byte) bool {
	return bytes.HasPrefix(bytes.ToUpper(bytes.TrimLeft(head, "\ufeff \t\r\n")), []byte("BEGIN_HEADER"))
}

// Parse reads the header, and checks that the file is as long as it says.
func Parse(r io.ReaderAt) (l payload.Layout, err error) {
	keys, end, err := readKeys(r)
	if err != nil {
		return l, err
	}
	l.Offset, l.Special = end, true
	for i := 1; i <= 4; i++ {
		key := fmt.Sprint("DIMENSION_", i)
		extent, err := strconv.Atoi(keys[key])
		if err != nil {
			return l, fmt.Errorf("%s is missing or not a possible extent: %.40q", key, keys[key])
		}
		l.Size = append(l.Size, extent)
	}
	if err := cmp.Or(parseDatatype(&l, keys["DATATYPE"]), parseFloatingPoint(&l, keys["FLOATING_POINT"])); err != nil {
		return l, err
	}
	if text := keys["CHECKSUM"]; text != "" {
		if l.Sum[0], err = payload.ParseSum("CHECKSUM", text); err != nil {
			return l, err
		}
		l.HasChecksum = true
	}
	if l.EitherOrder && !l.HasChecksum {
		return l, errors.New("FLOATING_POINT gives no byte order, and there is no CHECKSUM to tell it")
	}
	if err := cmp.Or(parseStated(&l.Plaquette, keys, "PLAQUETTE"), parseStated(&l.LinkTrace, keys, "LINK_TRACE")); err != nil {
		return l, err
	}
	l.Sequence, _ = strconv.ParseInt(keys["SEQUENCE_NUMBER"], 10, 32) // only a label, so any text may stand there
	if keys["CREATOR"] == "LATFLOW" {
		l.Label = strings.NewReplacer("___", " = ", "_", " ").Replace(keys[labelKey])
	}
	more, err := l.Probe(r)
	if more && l.Storage == payload.DropRow && l.N != 3 {
		// Chroma gives this name to full matrices.
		full := l
		full.Storage = payload.Full
		if _, err := full.Probe(r); err == nil {
			return full, nil
		}
	}
	if !more {
		return l, err
	}
	if err = l.CheckLength(r); l.HasChecksum && err != nil { // which may yet show that the rest is only padding
		l.Doubt, err = err.Error(), nil
	}
	return l, err
}

// readKeys returns the header in upper case but for the label, and the offset after it.
func readKeys(r io.ReaderAt) (map[string]string, int64, error) {
	head, err := payload.ReadUpTo(r, maxHeader, 0)
	if err != nil {
		return nil, 0, err
	}
	keys, end := map[string]string{}, 0
	for line := range bytes.Lines(head) {
		end += len(line)
		key, value, found := strings.Cut(string(line), "=")
		if key = strings.ToUpper(strings.TrimSpace(key)); key != labelKey {
			value = strings.ToUpper(value)
		}
		if found {
			keys[key] = strings.TrimSpace(value)
		} else if key == "END_HEADER" {
			return keys, int64(end), nil
		}
	}
	if len(head) < maxHeader {
		return nil, 0, fmt.Errorf("no END_HEADER: %w", payload.ErrTruncated)
	}
	return nil, 0, fmt.Errorf("no END_HEADER in the first %d bytes", maxHeader)
}

// parseStated leaves the value unknown if the header lacks it.
func parseStated(value *payload.Stated, keys map[string]string, key string) (err error) {
	if *value, err = payload.ParseStated(keys[key], tolerance); err != nil && keys[key] != "" {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func parseDatatype(l *payload.Layout, text string) error {
	if m := datatype.FindStringSubmatch(cmp.Or(text, "4D_SU3_GAUGE_3X3")); m != nil {
		l.N, _ = strconv.Atoi(m[1]) // at most four digits
		switch {
		case m[2] != "" && l.N <= 3:
			l.Storage = payload.Parameters
			return nil
		case m[2] == "" && m[3] == "":
			l.Storage = payload.DropRow
			return nil
		case m[3] == m[1] && m[4] == m[1]:
			return nil
		}
	}
	return fmt.Errorf("unknown DATATYPE %.40q", text)
}

func parseFloatingPoint(l *payload.Layout, text string) error {
	switch text {
	case "", "IEEE32BIG":
		l.Precision = 32
	case "IEEE64BIG":
		l.Precision = 64
	case "IEEE32LITTLE":
		l.Precision, l.Little = 32, true
	case "IEEE64LITTLE":
		l.Precision, l.Little = 64, true
	case "IEEE32": // big-endian to Chroma and GLU, little-endian to Grid
		l.Precision, l.EitherOrder = 32, true
	case "IEEE64":
		l.Precision, l.Little, l.EitherOrder = 64, true, true
	default:
		return fmt.Errorf("unknown FLOATING_POINT %.40q", text)
	}
	return nil
}

// Wrap returns the bytes before and after the links. Their lengths do not
// depend on the checksum.
func Wrap(l payload.Layout, info payload.Info) (head, tail []byte) {
	line := func(key string, value any) { head = fmt.Appendf(head, "%s = %v\n", key, value) }
	kind, order := fmt.Sprintf("4D_SU%d_GAUGE", l.N), "BIG"
	if l.Storage == payload.Full {
		kind += fmt.Sprintf("_%dx%d", l.N, l.N)
	}
	if l.Little {
		order = "LITTLE"
	}
	head = []byte("BEGIN_HEADER\n")
	line("HDR_VERSION", "1.0")
	line("DATATYPE", kind)
	line("STORAGE_FORMAT", "1.0")
	for i, extent := range l.Size {
		line(fmt.Sprint("DIMENSION_", i+1), extent)
	}
	line("LINK_TRACE", fmt.Sprintf("%.15f", info.LinkTrace))
	line("PLAQUETTE", fmt.Sprintf("%.15f", info.Plaquette))
	for i := range l.Size {
		line(fmt.Sprint("BOUNDARY_", i+1), "PERIODIC")
	}
	line("CHECKSUM", fmt.Sprintf("%08x", l.Sum[0]))
	line("ENSEMBLE_ID", "latflow")
	line(labelKey, cmp.Or(plainText(info.Label), "latflow"))
	line("SEQUENCE_NUMBER", max(info.Sequence, 1)) // GLU takes 0 for missing
	line("CREATOR", "latflow")
	line("CREATOR_HARDWARE", "any")
	line("CREATION_DATE", payload.Date)
	line("ARCHIVE_DATE", payload.Date)
	line("FLOATING_POINT", fmt.Sprint("IEEE", l.Precision, order))
	return append(head, "END_HEADER\n"...), nil
}

// plainText makes a label one word of printable ASCII that no reader can take
// for a key or for the end of the header. Grid finds that end anywhere in a line.
func plainText(label string) string {
	label = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || r == '=' {
			return '_'
		}
		return r
	}, strings.TrimSpace(label))
	return strings.ReplaceAll(label[:min(len(label), maxLabel)], "_HEADER", "-HEADER")
}

// Checksum is the sum modulo 2³² of the stored 32-bit words, each in the
// file's byte order. A double counts as two.
func Checksum() payload.Checksum {
	return payload.Checksum{Of: func(l *payload.Layout, data []byte, _ int64) payload.Sum {
		// The low half of a sum of doubles is the sum of their low halves.
		// Four links make a whole number of 16 bytes.
		var low, high uint64
		if l.Little {
			for ; len(data) >= 16; data = data[16:] {
				a, b := binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])
				low, high = low+a+b, high+a>>32+b>>32
			}
		} else {
			for ; len(data) >= 16; data = data[16:] {
				a, b := binary.BigEndian.Uint64(data), binary.BigEndian.Uint64(data[8:])
				low, high = low+a+b, high+a>>32+b>>32
			}
		}
		return payload.Sum{uint32(low + high)}
	}}
}
