package rawjson

import (
	"math/bits"
	"strings"
)

// After two escaped quotes less than denseQuoteDistance apart, denseScanLength bytes are scanned by word.
const (
	denseQuoteDistance = 32
	denseScanLength    = 512
)

// skipString returns the index after the string that opens at text[i], or len(text) if it never closes.
func skipString(text string, i int) int {
	for i++; ; {
		quote := strings.IndexByte(text[i:], '"')
		if quote < 0 {
			return len(text)
		}
		i += quote + 1
		backslashes := 0
		for text[i-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
		if quote < denseQuoteDistance {
			i = skipEscapedQuotes(text, i)
		}
	}
}

// skipEscapedQuotes advances to the next quote that may end a string, eight bytes at a time. Code
// and tool results have an escaped quote every few bytes, and a search for each would cost more.
func skipEscapedQuotes(text string, i int) int {
	for end := min(i+denseScanLength, len(text)-8); i < end; i += 8 {
		window := text[i-2 : i+8]
		escaped := matchBytes(loadWord(window[1:]), '\\') &^ matchBytes(loadWord(window), '\\')
		if open := matchBytes(loadWord(window[2:]), '"') &^ escaped; open != 0 {
			return i + bits.TrailingZeros64(open)/8
		}
	}
	return i
}

// loadWord is the first eight bytes of s. The compiler makes it one load.
func loadWord(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// matchBytes has the top bit set in each byte of word that is c.
func matchBytes(word uint64, c byte) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	x := word ^ ones*uint64(c)
	return ^((x&low + low) | x | low)
}
