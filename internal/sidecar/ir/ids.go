package ir

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

const (
	maxIDLength     = 40
	maxNameLength   = 64
	generatedMarker = "_llmr_"
)

// GenerateID returns a new id, such as resp_llmr_…, for something that no provider has stored.
func GenerateID(kind rawjson.Text) rawjson.Text {
	return kind + generatedMarker + rawjson.Text(rand.Text())
}

// IsGeneratedID reports whether id came from GenerateID, so that no provider has stored it.
func IsGeneratedID(id string) bool {
	kind := strings.IndexByte(id, '_')
	return kind > 0 && strings.HasPrefix(id[kind:], generatedMarker)
}

// ContainsGeneratedID reports whether text has an id from GenerateID.
func ContainsGeneratedID(text string) bool { return strings.Contains(text, generatedMarker) }

// MakePortableID returns id if every API accepts it, and otherwise an alias that depends on id alone.
func MakePortableID(id rawjson.Text) rawjson.Text {
	if isPortable(id, maxIDLength) {
		return id
	}
	return "call_" + computeDigest(id, 12)
}

// MakeShortID returns an id of nine letters and digits that depends only on id.
func MakeShortID(id rawjson.Text) rawjson.Text {
	const length = 9
	if len(id) == length && isPortable(id, length) && !strings.ContainsAny(string(id), "_-") {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return rawjson.Text(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

// IDs counts the claims on each call id of a conversation.
type IDs map[rawjson.Text]int

// ClaimUnique returns a portable id, like the one given, that no earlier call has. Some servers number
// their calls from zero in each turn, and others reject a history in which an id recurs.
func (ids IDs) ClaimUnique(id rawjson.Text) rawjson.Text {
	id = MakePortableID(id)
	claimed := id
	for ids[claimed] > 0 {
		ids[id]++
		claimed = MakePortableID(id + "#" + rawjson.Text(strconv.Itoa(ids[id])))
	}
	ids[claimed] = 1
	return claimed
}

// RenameTools gives an alias to each tool name that the target would reject, and returns the
// original of each alias.
func (r *Request) RenameTools(letterFirst bool) map[rawjson.Text]rawjson.Text {
	originals := map[rawjson.Text]rawjson.Text{}
	rename := func(name *rawjson.Text) {
		if isPortable(*name, maxNameLength) && (!letterFirst || !strings.ContainsAny(string((*name)[:1]), "-0123456789")) {
			return
		}
		// The model reads the name, so the alias keeps what it can of it.
		sanitized := strings.Map(func(c rune) rune {
			if isPortableRune(c) {
				return c
			}
			return '_'
		}, name.Unescape())
		alias := "_" + rawjson.Text(sanitized[:min(len(sanitized), 50)]) + "_" + computeDigest(*name, 4)
		originals[alias], *name = name.Clone(), alias
	}
	for i := range r.Tools {
		rename(&r.Tools[i].Name)
	}
	for i := range r.ToolChoice.AllowedNames {
		rename(&r.ToolChoice.AllowedNames[i])
	}
	for _, call := range r.calls {
		rename(&call.Name)
	}
	return originals
}

func isPortable(name rawjson.Text, maxLength int) bool {
	return name != "" && len(name) <= maxLength &&
		!strings.ContainsFunc(string(name), func(c rune) bool { return !isPortableRune(c) })
}

func isPortableRune(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

func computeDigest(t rawjson.Text, bytes int) rawjson.Text {
	sum := sha256.Sum256([]byte(t.Unescape()))
	return rawjson.Text(hex.EncodeToString(sum[:bytes]))
}
