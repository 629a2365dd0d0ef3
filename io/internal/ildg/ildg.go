// Package ildg knows ILDG files and the plain SciDAC files that they extend:
// LIME records of XML around big-endian links in the common order.
package ildg

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"latflow/io/internal/lime"
	"latflow/io/internal/payload"
)

const (
	privateFile   = "scidac-private-file-xml"
	userFile      = "scidac-file-xml"
	privateRecord = "scidac-private-record-xml"
	userRecord    = "scidac-record-xml"
	format        = "ildg-format"
	logicalName   = "ildg-data-lfn"
	ildgData      = "ildg-binary-data"
	scidacData    = "scidac-binary-data"
	checksum      = "scidac-checksum"

	maxXML = 1 << 16
	// tolerance is for the plaquette and link trace of a usqcdInfo record,
	// which may have been measured in single precision.
	tolerance = 1e-5
)

var gaugeField = regexp.MustCompile(`^(s?)u(\d{1,4})gauge$`)

// elements maps the names in an XML record to their text.
type elements map[string]string

// Parse reads the records that describe the first field in a file, and
// reports whether the file is plain SciDAC. The size is for links without such records.
func Parse(r io.ReaderAt, size []int) (l payload.Layout, plain bool, err error) {
	records, data, err := readRecords(r)
	if err != nil {
		return l, false, err
	}
	switch {
	case records[format] != nil:
		err = parseFormat(&l, records[format])
	case records[privateFile] != nil && records[privateRecord] != nil:
		plain, err = true, parseSciDAC(&l, records[privateFile], records[privateRecord])
	default:
		err = parseBare(&l, r, data, size)
	}
	if err = cmp.Or(err, l.Validate()); err != nil {
		return l, plain, err
	}
	if l.Offset = data.Offset; data.Length != l.Bytes() {
		// The record alone, as if it were the end of the file.
		record := io.NewSectionReader(r, 0, data.Offset+data.Length)
		other, fits := l.FitGroup(record)
		if !fits || !l.GroupInferred {
			return l, plain, fmt.Errorf("the header's lattice, %v, needs %d bytes; the data record has %d%s", l.Shape, l.Bytes(), data.Length, l.OtherGroup(record))
		}
		l = other
	}
	if _, ours := records[userFile]["latflow"]; ours {
		l.Label = records[userFile]["ensemble"]
		l.Sequence, _ = strconv.ParseInt(records[userFile]["sequence"], 10, 32) // 0 if it is none
	}
	if sums := records[checksum]; sums != nil {
		l.HasChecksum = true
		for i, name := range []string{"suma", "sumb"} {
			if l.Sum[i], err = payload.ParseSum("the checksum's "+name, sums[name]); err != nil {
				return l, plain, err
			}
		}
	}
	if _, ok := records[userRecord]["usqcdInfo"]; ok {
		// Writers that measured nothing leave these empty or zero.
		if p, err := payload.ParseStated(records[userRecord]["plaq"], tolerance); err == nil && p.Value != 0 {
			l.Plaquette = p
		}
		if t, err := payload.ParseStated(records[userRecord]["linktr"], tolerance); err == nil && t.Value != 0 {
			l.LinkTrace = t
		}
	}
	return l, plain, nil
}

// readRecords returns the first data record, and of each kind of XML record
// the last before it or else the first after it.
func readRecords(r io.ReaderAt) (map[string]elements, lime.Record, error) {
	var (
		data   lime.Record
		fields int
		texts  = map[string][]byte{}
	)
	err := lime.Walk(r, func(record lime.Record) (bool, error) {
		switch record.Type {
		case ildgData, scidacData:
			if fields++; fields == 1 {
				data = record
			}
		case privateFile, userFile, privateRecord, userRecord, format, checksum:
			if fields > 1 || fields == 1 && texts[record.Type] != nil || (record.Type == userFile || record.Type == userRecord) && record.Length > maxXML {
				break
			}
			if record.Length > maxXML {
				return false, fmt.Errorf("the limit is %d", maxXML)
			}
			texts[record.Type] = make([]byte, record.Length)
			return true, payload.ReadFull(r, texts[record.Type], record.Offset)
		}
		return false, nil
	})
	if err == nil && fields == 0 {
		err = fmt.Errorf("no %s or %s record: %w, or holds no configuration", ildgData, scidacData, payload.ErrTruncated)
	}
	records := map[string]elements{}
	for name, text := range texts {
		records[name] = parseXML(text)
	}
	return records, data, err
}

// parseXML collects the elements up to the first error. Records often end in
// NUL, and a user's record need not be XML at all; what matters is whether
// the elements that we need are there.
func parseXML(text []byte) elements {
	d := xml.NewDecoder(bytes.NewReader(text))
	d.Strict = false
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // we need only ASCII
	found := elements{}
	var content []byte
	for {
		token, err := d.Token()
		if err != nil {
			return found
		}
		switch t := token.(type) {
		case xml.StartElement:
			found[t.Name.Local], content = "", content[:0]
		case xml.CharData:
			content = append(content, t...)
		case xml.EndElement:
			found[t.Name.Local], content = string(bytes.TrimSpace(content)), content[:0]
		}
	}
}

func parseFormat(l *payload.Layout, e elements) error {
	l.GroupInferred = e["field"] == ""
	m := gaugeField.FindStringSubmatch(strings.ToLower(cmp.Or(e["field"], "su3gauge")))
	if m == nil || strings.Trim(m[2], "0") == "" {
		return fmt.Errorf("%s: the field %.40q is not a gauge field", format, e["field"])
	}
	l.N, _ = strconv.Atoi(m[2]) // at most four digits
	l.Special = m[1] == "s"
	if l.Precision, _ = strconv.Atoi(e["precision"]); l.Precision != 32 && l.Precision != 64 {
		return fmt.Errorf("%s: unknown precision %.40q", format, e["precision"])
	}
	if l.Special && e["rows"] == strconv.Itoa(l.N-1) {
		l.Storage = payload.DropRow
	}
	return parseSize(l, format, []string{e["lx"], e["ly"], e["lz"], e["lt"]})
}

func parseSciDAC(l *payload.Layout, file, record elements) (err error) {
	if v := cmp.Or(file["volfmt"], "0"); v != "0" {
		return fmt.Errorf("this is one part of a multi-file SciDAC volume (volfmt %.40q): join the parts first", v)
	}
	switch strings.ToUpper(record["precision"]) {
	case "F":
		l.Precision = 32
	case "D":
		l.Precision = 64
	default:
		return fmt.Errorf("%s: unknown precision %.40q", privateRecord, record["precision"])
	}
	if l.N, err = strconv.Atoi(cmp.Or(record["colors"], "3")); err != nil || l.N < 1 {
		return fmt.Errorf("%s: %.40q is not a number of colours", privateRecord, record["colors"])
	}
	l.Special, l.GroupInferred = l.N > 1, record["colors"] == ""
	return parseSize(l, privateFile, strings.Fields(file["dims"]))
}

func parseSize(l *payload.Layout, record string, extents []string) error {
	if len(extents) < 2 {
		return fmt.Errorf("%s gives no lattice", record)
	}
	for _, text := range extents {
		extent, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("%s: an extent is missing or impossible: %.40q", record, text)
		}
		l.Size = append(l.Size, extent)
	}
	return nil
}

// Checksum is SciDAC's: the exclusive or, over sites r, of the CRC-32 of the
// site's stored bytes rotated left by r mod 29, and by r mod 31.
func Checksum() payload.Checksum {
	return payload.Checksum{Xor: true, Of: func(l *payload.Layout, data []byte, site int64) (sum payload.Sum) {
		for n := l.SiteBytes(); len(data) > 0; data, site = data[n:], site+1 {
			crc := crc32.ChecksumIEEE(data[:n])
			sum[0] ^= bits.RotateLeft32(crc, int(site%29))
			sum[1] ^= bits.RotateLeft32(crc, int(site%31))
		}
		return sum
	}}
}

// maxLabel is in characters. Even escaped, they fit QIO's 1024-byte info field.
const maxLabel = 100

// Wrap returns the bytes before and after the links of a four-dimensional
// SU(3) field, in QIO's order of records. Their lengths do not depend on the
// checksum.
func Wrap(l payload.Layout, info payload.Info) (head, tail []byte) {
	document := func(layout string, values ...any) string {
		return `<?xml version="1.0" encoding="UTF-8"?>` + fmt.Sprintf(layout, values...)
	}
	label := fmt.Sprintf("%.*s", maxLabel, cmp.Or(info.Label, "latflow"))
	var text strings.Builder
	_ = xml.EscapeText(&text, []byte(label)) // a Builder cannot fail
	x, y, z, t := l.Size[0], l.Size[1], l.Size[2], l.Size[3]
	precision := "D"
	if l.Precision == 32 {
		precision = "F"
	}

	head = lime.Append(head, privateFile, lime.Begin, document(
		"<scidacFile><version>1.1</version><spacetime>4</spacetime><dims>%d %d %d %d </dims><volfmt>0</volfmt></scidacFile>",
		x, y, z, t))
	head = lime.Append(head, userFile, lime.End, document(
		"<latflow><ensemble>%s</ensemble><sequence>%d</sequence></latflow>", &text, info.Sequence))
	head = lime.Append(head, privateRecord, lime.Begin, document(
		"<scidacRecord><version>1.1</version><date>%s</date><recordtype>0</recordtype>"+
			"<datatype>QDP_%s3_ColorMatrix</datatype><precision>%s</precision><colors>3</colors><spins>1</spins>"+
			"<typesize>%d</typesize><datacount>4</datacount></scidacRecord>",
		payload.Date, precision, precision, l.SiteBytes()/4))
	head = lime.Append(head, userRecord, 0, document(
		"<usqcdInfo><version>1.0</version><plaq>%.15f</plaq><linktr>%.15f</linktr><info>%s</info></usqcdInfo>",
		info.Plaquette, info.LinkTrace, &text))
	head = lime.Append(head, format, 0, document(
		`<ildgFormat xmlns="http://www.lqcd.org/ildg" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" `+
			`xsi:schemaLocation="http://www.lqcd.org/ildg/filefmt.xsd"><version>1.0</version><field>su3gauge</field>`+
			"<precision>%d</precision><lx>%d</lx><ly>%d</ly><lz>%d</lz><lt>%d</lt></ildgFormat>",
		l.Precision, x, y, z, t))
	// A catalogue takes each name once. The checksum tells apart the files of runs that differ in anything.
	head = lime.Append(head, logicalName, 0, fmt.Sprintf("lfn://latflow/%.200s/%d-%08x%08x", url.PathEscape(label), info.Sequence, l.Sum[0], l.Sum[1]))
	head = lime.AppendHeader(head, ildgData, 0, l.Bytes())

	tail = lime.Append(lime.Padding(l.Bytes()), checksum, lime.End, document(
		"<scidacChecksum><version>1.0</version><suma>%08x</suma><sumb>%08x</sumb></scidacChecksum>", l.Sum[0], l.Sum[1]))
	return head, tail
}
