package runfolder

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"latflow/io/atomicfile"
	"latflow/io/table"
)

// AllRows asks for a whole table.
const AllRows = -1

// ReadTable reads the first rows of a table, so that what a killed run left after them does no harm.
func ReadTable(path string, rows int) (*table.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if rows != AllRows {
		found, end, err := countRows(file, rows)
		if err != nil {
			return nil, err
		} else if found < rows {
			return nil, fmt.Errorf("%s has lost rows: it holds %d, and the checkpoint counts %d", path, found, rows)
		}
		text = io.NewSectionReader(file, 0, end)
	}
	t, err := table.Read(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// countRows counts the rows after a table's header, up to a limit, and gives the offset of their end.
func countRows(text io.Reader, limit int) (rows int, end int64, err error) {
	reader := bufio.NewReader(text)
	for rows = -1; rows < limit && err == nil; {
		var line []byte
		line, err = reader.ReadBytes('\n')
		if end += int64(len(line)); len(bytes.Trim(line, "\ufeff \t\r\n,")) > 0 {
			rows++
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return max(rows, 0), end, err
}

func tableText(t *table.Table) ([]byte, error) {
	var text bytes.Buffer
	writer := table.NewWriter(&text, t.Names...)
	err := writer.WriteHeader()
	for i := 0; i < t.Len() && err == nil; i++ {
		err = writer.Write(t.Row(i)...)
	}
	err = errors.Join(err, writer.Flush())
	return text.Bytes(), err
}

// ReadTables reads the rows of a folder's tables that a checkpoint counts or, if that is nil, all that are there.
func ReadTables(dir string, saved *Checkpoint) (tables Tables, err error) {
	tables = Tables{}
	for _, name := range tableFiles() {
		switch path := filepath.Join(dir, name); {
		case saved != nil && saved.Tables[name].Rows > 0:
			tables[name], err = ReadTable(path, saved.Tables[name].Rows)
		case saved == nil && (name == HistoryFile || Exists(path)):
			tables[name], err = ReadTable(path, AllRows)
		}
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// Write replaces the files of those tables that have rows.
func (tables Tables) Write(dir string) error {
	for name, t := range tables {
		if t.Len() == 0 {
			continue
		}
		text, err := tableText(t)
		if err == nil {
			err = atomicfile.WriteFile(filepath.Join(dir, name), text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
