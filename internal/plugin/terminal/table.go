package terminal

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const columnSeparator = "  "

// Row is one line of a table.
type Row struct {
	style Style
	cells []string
}

// NewRow makes a row.
func NewRow(style Style, cells ...any) Row {
	row := Row{style: style}
	for _, cell := range cells {
		row.cells = append(row.cells, escapeControls(fmt.Sprint(cell)))
	}
	return row
}

// WriteTable writes aligned columns, truncating the widest until they fit. With no rows it writes nothing.
func (w *Writer) WriteTable(header []string, rows []Row) {
	if len(rows) == 0 {
		return
	}
	rows = append([]Row{{cells: header}}, rows...)
	widths := computeColumnWidths(rows)
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row.cells {
			if runes := []rune(cell); len(runes) > widths[i] {
				cell = string(runes[:widths[i]-1]) + "…"
			}
			fmt.Fprintf(&line, "%s%-*s", columnSeparator, widths[i], cell)
		}
		w.text.WriteString(w.applyStyle(row.style, strings.TrimRight(line.String(), " ")) + "\n")
	}
}

func computeColumnWidths(rows []Row) []int {
	widths := make([]int, len(rows[0].cells))
	for _, row := range rows {
		for i, cell := range row.cells {
			widths[i] = min(max(widths[i], utf8.RuneCountInString(cell)), Width)
		}
	}
	excess := -Width
	for _, width := range widths {
		excess += len(columnSeparator) + width
	}
	for range excess {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}
