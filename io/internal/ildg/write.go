package ildg

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/url"
	"strings"

	"latflow/io/internal/lime"
	"latflow/io/internal/payload"
)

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
