package run

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"latflow/measure/analysis"
)

// A csvLog is a table that grows. Only rank 0 has one; the methods of nil do nothing.
type csvLog struct {
	file   *os.File
	writer *analysis.Writer
}

// openLog continues a table after its first rows, and drops any others. Without rows it starts anew.
func openLog(path string, rows int, columns ...string) (*csvLog, error) {
	flags := os.O_RDWR
	if rows == 0 {
		flags |= os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, err
	}
	l := &csvLog{file, analysis.NewWriter(file, columns...)}
	if rows == 0 {
		err = l.writer.WriteHeader()
	} else {
		err = l.keep(rows)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// keep cuts the file after its header and the given number of rows.
func (l *csvLog) keep(rows int) error {
	end, err := endOfRows(l.file, rows)
	if err != nil {
		return err
	}
	if _, err := l.file.Seek(end, io.SeekStart); err != nil {
		return err
	}
	return l.file.Truncate(end)
}

func (l *csvLog) write(rows [][]float64) error {
	for i := 0; l != nil && i < len(rows); i++ {
		if err := l.writer.Write(rows[i]...); err != nil {
			return err
		}
	}
	return nil
}

// sync puts all rows on the disk.
func (l *csvLog) sync() error {
	if l == nil {
		return nil
	}
	if err := l.writer.Flush(); err != nil {
		return err
	}
	return l.file.Sync()
}

func (l *csvLog) close() {
	if l != nil {
		l.file.Close() // what counts has been synced
	}
}

// allRows asks for a whole table.
const allRows = -1

// readTable reads the first rows of a table, so that what a killed run left after them does no harm.
func readTable(path string, rows int) (*analysis.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if rows != allRows {
		end, err := endOfRows(file, rows)
		if err != nil {
			return nil, err
		}
		text = io.NewSectionReader(file, 0, end)
	}
	table, err := analysis.ReadTable(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

// endOfRows is the offset after a table's header and the given number of rows.
func endOfRows(file *os.File, rows int) (end int64, err error) {
	for lines, left := bufio.NewReader(file), rows+1; left > 0; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return 0, fmt.Errorf("%s has lost rows: the checkpoint counts %d", file.Name(), rows)
		} else if err != nil {
			return 0, err
		}
		if end += int64(len(line)); len(bytes.TrimSpace(line)) > 0 {
			left--
		}
	}
	return end, nil
}
