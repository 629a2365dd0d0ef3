package runfolder

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"time"

	"latflow/io/atomicfile"
	"latflow/io/table"
)

// An Extent identifies the text of a table up to some row.
type Extent struct {
	Rows  int
	Bytes int64
	CRC   uint32
}

// Write extends its text.
func (e *Extent) Write(text []byte) (int, error) {
	e.Bytes, e.CRC = e.Bytes+int64(len(text)), crc32.Update(e.CRC, crc32.IEEETable, text)
	return len(text), nil
}

// A csvLog is a table that grows, by whole rows.
type csvLog struct {
	file      *os.File
	written   Extent // what has reached the file
	waiting   bytes.Buffer
	writer    *table.Writer
	lastFlush time.Time
}

const (
	// Rows wait this long at most, or for the next step, before users can see them.
	flushInterval = time.Second
	// flushBytes bounds the memory of the rows that wait.
	flushBytes = 1 << 18
)

// openLog continues a table after the text that checkLog has found, and drops any more.
// With an empty extent it starts anew.
func openLog(path string, written Extent, columns ...string) (*csvLog, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	l := &csvLog{file: file, written: written}
	l.writer = table.NewWriter(&l.waiting, columns...)
	if err = file.Truncate(written.Bytes); err == nil && written.Bytes == 0 {
		err = l.writer.WriteHeader()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// checkLog makes sure that a table starts with the rows that were written. If an
// editor has saved the same numbers in another way, it restores their text.
func checkLog(path string, written Extent) error {
	rows := written.Rows
	if written.Bytes == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return withRemedy(err)
	}
	defer file.Close()
	found := Extent{Rows: rows}
	if _, err := io.Copy(&found, io.LimitReader(file, written.Bytes)); err != nil || found == written {
		return err
	}
	table, err := ReadTable(path, rows)
	if err != nil {
		return withRemedy(err)
	}
	text, err := tableText(table)
	if err != nil {
		return err
	}
	if written != (Extent{rows, int64(len(text)), crc32.ChecksumIEEE(text)}) {
		return withRemedy(fmt.Errorf("%s was changed: its first %d rows are not those that the run wrote", path, rows))
	}
	// Any later rows stay as they are.
	_, end, err := countRows(io.NewSectionReader(file, 0, math.MaxInt64), rows)
	if err != nil {
		return err
	}
	rest, err := io.ReadAll(io.NewSectionReader(file, end, math.MaxInt64-end))
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, append(text, rest...))
}

func (l *csvLog) write(rows [][]float64) error {
	for _, row := range rows {
		if err := l.writer.Write(row...); err != nil {
			return err
		}
	}
	if l.waiting.Len() < flushBytes && time.Since(l.lastFlush) < flushInterval {
		return nil
	}
	return l.flush()
}

func (l *csvLog) flush() error {
	if err := l.writer.Flush(); err != nil {
		return err
	}
	if _, err := l.file.WriteAt(l.waiting.Bytes(), l.written.Bytes); err != nil {
		return errors.Join(err, l.file.Truncate(l.written.Bytes)) // a full disk leaves no half row
	}
	l.lastFlush = time.Now()
	_, err := l.waiting.WriteTo(&l.written)
	return err
}

// sync puts all rows on the disk.
func (l *csvLog) sync() error {
	if err := l.flush(); err != nil {
		return err
	}
	// An editor saves by replacing the file, after which this one has no name.
	open, err := l.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(l.file.Name()); err != nil || !os.SameFile(open, named) {
		return fmt.Errorf("%s was replaced or removed during the run; run the same command again to resume from the last checkpoint", l.file.Name())
	}
	return l.file.Sync()
}
