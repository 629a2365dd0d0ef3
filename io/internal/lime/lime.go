// Package lime reads and writes the records of a LIME file: each is a 144-byte
// big-endian header and a payload padded to a multiple of 8 bytes.
package lime

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"latflow/io/internal/payload"
)

const (
	magic       = 0x456789AB
	headerBytes = 144
	maxRecords  = 1 << 14
	maxLength   = 1 << 56
)

// Flags mark the first and last record of a message.
type Flags uint16

// The flags of a record.
const (
	Begin Flags = 0x8000
	End   Flags = 0x4000
)

// Record locates a payload.
type Record struct {
	Type           string
	Offset, Length int64
}

// Recognize reports whether head starts with a record.
func Recognize(head []byte) bool {
	return len(head) >= 4 && binary.BigEndian.Uint32(head) == magic
}

// Walk calls visit for each record, and checks that the record is complete.
// It only reads forwards; visit may read the payload, and returns whether it
// read all of it.
func Walk(r io.ReaderAt, visit func(Record) (read bool, err error)) error {
	var offset int64
	for range maxRecords {
		h, err := payload.ReadUpTo(r, headerBytes, offset)
		switch {
		case err != nil || len(h) == 0:
			return err
		case len(h) < headerBytes:
			return fmt.Errorf("%w in the header of the LIME record at byte %d", payload.ErrTruncated, offset)
		case !Recognize(h):
			return fmt.Errorf("the file is corrupt: no LIME record at byte %d", offset)
		}
		name, _, _ := bytes.Cut(h[16:], []byte{0})
		length := binary.BigEndian.Uint64(h[8:])
		record := Record{string(name), offset + headerBytes, int64(min(length, maxLength))}
		read, err := visit(record)
		if err == nil && !read && length > 0 {
			err = payload.ReadFull(r, h[:1], record.Offset+record.Length-1)
		}
		if err != nil {
			return fmt.Errorf("record %q of %d bytes: %w", name, length, err)
		}
		offset = record.Offset + record.Length + int64(len(Padding(record.Length)))
	}
	return fmt.Errorf("more than %d LIME records", maxRecords)
}

// AppendHeader appends the header of a record whose payload is to follow.
func AppendHeader(b []byte, name string, flags Flags, length int64) []byte {
	var h [headerBytes]byte
	binary.BigEndian.PutUint32(h[0:], magic)
	binary.BigEndian.PutUint16(h[4:], 1)
	binary.BigEndian.PutUint16(h[6:], uint16(flags))
	binary.BigEndian.PutUint64(h[8:], uint64(length))
	copy(h[16:], name)
	return append(b, h[:]...)
}

// Append appends a whole record.
func Append(b []byte, name string, flags Flags, content string) []byte {
	length := int64(len(content))
	return append(append(AppendHeader(b, name, flags, length), content...), Padding(length)...)
}

// Padding returns the zeros that follow a payload of the given length.
func Padding(length int64) []byte { return make([]byte, -length&7) }
