// Package terminal lays out a report for a terminal of 80 columns, or for a pipe.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Width is the length of the longest line.
const Width = 80

// Style is an ANSI graphic rendition. It only highlights what the words already say.
type Style string

// The styles.
const (
	Plain   Style = ""
	Heading Style = "1"
	Bad     Style = "31"
	Good    Style = "32"
	Warning Style = "33"
)

// Writer collects lines. Text may come from callers of a sidecar, so control characters are escaped.
type Writer struct {
	Color bool

	text strings.Builder
}

func (w *Writer) String() string { return w.text.String() }

// WriteBlankLine writes an empty line, unless the output is empty.
func (w *Writer) WriteBlankLine() {
	if w.text.Len() > 0 {
		w.text.WriteByte('\n')
	}
}

// WriteLine writes a sentence, wrapped with a hanging indent.
func (w *Writer) WriteLine(style Style, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	words := strings.TrimLeft(text, " ")
	indent := text[:len(text)-len(words)]
	w.WriteWrapped(style, indent, indent+"  ", words)
}

// WriteField writes a label and its wrapped value.
func (w *Writer) WriteField(style Style, label, format string, args ...any) {
	const labelWidth = 13
	w.WriteWrapped(style, fmt.Sprintf("  %-*s", labelWidth-2, label), strings.Repeat(" ", labelWidth), fmt.Sprintf(format, args...))
}

// WriteWrapped wraps text, with one prefix for its first line and another for the rest.
func (w *Writer) WriteWrapped(style Style, first, rest, text string) {
	remaining := []rune(escapeControls(text))
	for prefix := first; len(remaining) > 0; prefix = rest {
		end := min(len(remaining), Width-utf8.RuneCountInString(prefix))
		for i := end; end < len(remaining) && i > 0; i-- {
			if remaining[i] == ' ' {
				end = i
				break
			}
		}
		w.text.WriteString(prefix + w.applyStyle(style, strings.TrimRight(string(remaining[:end]), " ")) + "\n")
		for remaining = remaining[end:]; len(remaining) > 0 && remaining[0] == ' '; {
			remaining = remaining[1:]
		}
	}
}

func (w *Writer) applyStyle(style Style, text string) string {
	if !w.Color || style == Plain {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

func escapeControls(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// FormatCount formats a number and a regular noun: "1 call", "2 calls".
func FormatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// FormatPercent formats part as a percentage of total, which never rounds to 0% or to 100%.
func FormatPercent(part, total int) string {
	percent := 100 * float64(part) / float64(max(total, 1))
	switch {
	case part > 0 && percent < 1:
		return "<1%"
	case part < total && percent > 99:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

// FormatDuration drops the zeros that time.FormatDuration prints: "1h", not "1h0m0s".
func FormatDuration[D ~int64](d D) string {
	text := time.Duration(d).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}
