package ir

import (
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// StopSequenceFilter cuts a response's text at the first stop string, for a target that cannot be asked to.
// The zero value passes everything.
type StopSequenceFilter struct {
	stops []string
	// tail is buffered because a stop sequence may begin in it.
	tail    string
	matched string
}

// The most, and the longest, stop strings that a StopSequenceFilter looks for.
const (
	maxStops      = 64
	maxStopLength = 1024
)

// ExtractStopFilter takes over the request's stop strings.
func (r *Request) ExtractStopFilter() StopSequenceFilter {
	var s StopSequenceFilter
	r.Field = r.Fields.Stop
	for _, stop := range r.StopSequences {
		r.Require(len(r.StopSequences) <= maxStops && len(stop) <= maxStopLength, "too many or too long stop strings")
		if stop != "" {
			s.stops = append(s.stops, strings.Clone(stop.Unescape()))
		}
	}
	r.StopSequences = nil
	return s
}

// filterText returns the text that is now known to come before any stop string.
func (s *StopSequenceFilter) filterText(text rawjson.Text) rawjson.Text {
	if len(s.stops) == 0 {
		return text
	}
	if s.matched != "" {
		return ""
	}
	plain := s.tail + text.Unescape()
	cut := len(plain)
	for _, stop := range s.stops {
		if at := strings.Index(plain, stop); at >= 0 && at < cut {
			cut, s.matched = at, stop
		}
	}
	s.tail = ""
	if s.matched == "" {
		cut = s.findPartialMatch(plain)
		s.tail = strings.Clone(plain[cut:])
	}
	return rawjson.Quote(plain[:cut])
}

// findPartialMatch returns where the longest end of plain begins that is the start of a stop string.
func (s *StopSequenceFilter) findPartialMatch(plain string) int {
	cut := len(plain)
	for _, stop := range s.stops {
		for at := max(0, len(plain)-len(stop)+1); at < cut; at++ {
			if strings.HasPrefix(stop, plain[at:]) {
				cut = at
			}
		}
	}
	return cut
}

// flushTail returns the buffered text, once no more can follow it.
func (s *StopSequenceFilter) flushTail() rawjson.Text {
	if s.tail == "" {
		return ""
	}
	tail := s.tail
	s.tail = ""
	return rawjson.Quote(tail)
}
