package sse

import (
	"slices"
	"testing"
)

func TestParse_ReadsFields(t *testing.T) {
	for block, expected := range map[string]Event{
		"data: {}\n\n":                       {Data: "{}", Offset: 6},
		"event: ping\r\ndata:{}\r\n\r\n":     {Name: "ping", Data: "{}", Offset: 18},
		"\ufeffdata: 1\n\n":                  {Data: "1", Offset: 9},
		": comment\nid: 4\nretry: 10\n\n":    {},
		"data: [1,\ndata: 2]\n\n":            {Data: "[1,\n2]", Offset: -1},
		"{\n  \"error\": {\"code\": 500}\n}": {Data: "{\n  \"error\": {\"code\": 500}\n}", Offset: -1},
		"ata: {\"content\":\"damaged\"}\n\n": {Data: `ata: {"content":"damaged"}`},
	} {
		if got := Parse(block); got != expected {
			t.Errorf("Parse(%q) = %+v, expected %+v", block, got, expected)
		}
	}
}

// splitEvents finds the events in a stream that arrives in reads of the given size.
func splitEvents(stream string, read int) (events []string) {
	start, searched := 0, 0
	for arrived := 0; arrived < len(stream); {
		arrived = min(arrived+read, len(stream))
		for {
			length := FindEventEnd(stream[start:arrived], searched)
			if length == 0 {
				searched = arrived - start
				break
			}
			events = append(events, stream[start:start+length])
			start, searched = start+length, 0
		}
	}
	return events
}

func TestFindEventEnd_AcceptsLFAndCRLF(t *testing.T) {
	expected := []string{"data: 1\n\n", "event: a\r\ndata: 2\r\n\r\n"}
	if got := splitEvents(expected[0]+expected[1]+"data: cut\n", 1); !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func FuzzFindEventEnd_IgnoresReadBoundaries(f *testing.F) {
	f.Add("data: 1\n\nevent: x\r\ndata: 2\r\ndata: 3\r\n\r\n: c\n\n\n\ndata", uint8(0))
	f.Add("\n\r\n\r\r\n\n\ufeffdata:\n\n", uint8(2))
	f.Fuzz(func(t *testing.T, stream string, read uint8) {
		expected := splitEvents(stream, len(stream))
		if got := splitEvents(stream, int(read)+1); !slices.Equal(got, expected) {
			t.Fatalf("got %q, expected %q", got, expected)
		}
		for _, block := range expected {
			if e := Parse(block); e.Offset >= 0 && block[e.Offset:e.Offset+len(e.Data)] != e.Data {
				t.Fatalf("the data of %q is not at %d", block, e.Offset)
			}
		}
	})
}
