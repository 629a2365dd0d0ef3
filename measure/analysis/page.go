package analysis

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const pageWidth = 100

// page collects lines of at most pageWidth columns.
type page struct{ strings.Builder }

// row is a line of a table. The remarks follow its last cell, and widen no column.
type row struct{ cells, remarks []string }

// table aligns the rows under the first, and drops columns that are empty below it.
func (p *page) table(rows []row) {
	widths := make([]int, len(rows[0].cells))
	for _, r := range rows[1:] {
		for i, cell := range r.cells {
			if cell != "" {
				widths[i] = max(widths[i], len(cell), len(rows[0].cells[i]))
			}
		}
	}
	for _, r := range rows {
		line := ""
		for i, cell := range r.cells {
			if widths[i] > 0 {
				line += fmt.Sprintf("%-*s  ", widths[i], cell)
			}
		}
		p.wrap(line, strings.Repeat(" ", widths[0]+2), "; ", r.remarks)
	}
}

func (p *page) paragraph(separator string, items ...string) { p.wrap("", "", separator, items) }

// wrap continues a line with the items that are not empty, and indents those that need a new line.
func (p *page) wrap(line, indent, separator string, items []string) {
	items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" })
	flush := func() {
		if line = strings.TrimRight(line, " "); line != "" {
			p.WriteString(line + "\n")
		}
		line = indent
	}
	for i, item := range items {
		if i < len(items)-1 {
			item += separator
		}
		// A reason may end in advice, which can have a line of its own.
		for part := range strings.SplitAfterSeq(item, "; ") {
			if utf8.RuneCountInString(strings.TrimRight(line+part, " ")) > pageWidth {
				flush()
			}
			line += part
		}
	}
	flush()
}
