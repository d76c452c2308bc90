package terminal

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestWriter_EscapesAndWrapsUntrustedText(t *testing.T) {
	untrusted := "\x1b[2J\n\u202e" + strings.Repeat("é", 300) + strings.Repeat(" word", 50)
	var w Writer
	w.WriteLine(Bad, "  %s", untrusted)
	w.WriteField(Good, "Label", "%s", untrusted)
	w.WriteTable([]string{"A", "B", "N"}, []Row{NewRow(Warning, untrusted, untrusted, 1234567)})
	for line := range strings.Lines(w.String()) {
		if utf8.RuneCountInString(line) > Width+1 || strings.ContainsAny(line, "\x1b\u202e") {
			t.Errorf("bad line %q", line)
		}
	}
	if !strings.HasSuffix(w.String(), "…  1234567\n") {
		t.Errorf("a number was truncated:\n%s", &w)
	}
}

func TestWriter_ColorOnlyAddsEscapes(t *testing.T) {
	w := Writer{Color: true}
	w.WriteField(Bad, "Verdict", "Failed")
	if got, expected := w.String(), "  Verdict    \x1b[31mFailed\x1b[0m\n"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestFormat_PercentAndDuration(t *testing.T) {
	for _, tt := range [][2]string{
		{FormatPercent(1, 1000), "<1%"},
		{FormatPercent(999, 1000), ">99%"},
		{FormatPercent(0, 0), "0%"},
		{FormatPercent(5, 5), "100%"},
		{FormatDuration(time.Hour), "1h"},
		{FormatDuration(10 * time.Minute), "10m"},
		{FormatDuration(time.Hour + 30*time.Second), "1h30s"},
		{FormatDuration(100 * time.Millisecond), "100ms"},
	} {
		if tt[0] != tt[1] {
			t.Errorf("got %s, expected %s", tt[0], tt[1])
		}
	}
}
