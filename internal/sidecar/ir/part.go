package ir

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Part is a piece of content.
type Part struct {
	Kind Kind
	Text rawjson.Text
	// Media has either a URL, or a MediaType and Data in standard base64.
	URL, MediaType, Data rawjson.Text
	// Filename and Detail are optional parameters of a PDF and an image.
	Filename, Detail rawjson.Text
}

// Kind is what a part contains.
type Kind uint8

// The kinds.
const (
	KindText Kind = iota
	KindImage
	KindPDF
	KindAudio
)

// TextPart returns a part that contains text.
func TextPart(text rawjson.Text) Part { return Part{Text: text} }

func (p Part) isEmpty() bool { return p.Kind == KindText && p.Text == "" }

// IsBlank reports whether p is text with nothing to read, which some APIs reject.
func (p Part) IsBlank() bool { return p.Kind == KindText && p.Text.IsBlank() }

func isBlank(parts []Part) bool {
	return !slices.ContainsFunc(parts, func(p Part) bool { return !p.IsBlank() })
}

// FilterMedia returns the parts that are not text.
func FilterMedia(parts []Part) []Part {
	var media []Part
	for _, part := range parts {
		if part.Kind != KindText {
			media = append(media, part)
		}
	}
	return media
}

// JoinText returns the text among parts as one.
func JoinText(parts []Part, separator rawjson.Text) rawjson.Text {
	texts := make([]string, 0, 4)
	for _, part := range parts {
		if part.Kind == KindText {
			texts = append(texts, string(part.Text))
		}
	}
	return rawjson.Text(strings.Join(texts, string(separator)))
}

// FormatParts returns a result's parts for an API that has no error flag: a failure is marked in the text.
func (r ToolResult) FormatParts() []Part {
	if !r.Failed {
		return r.Parts
	}
	return append([]Part{TextPart("The tool call failed.")}, r.Parts...)
}

// CollectAttachments returns the media of each call's result under a caption, for an API whose results are text
// only. They belong in a user message after the results.
func CollectAttachments(calls []*ToolCall) []Part {
	var parts []Part
	for _, call := range calls {
		if media := FilterMedia(call.Result.Parts); len(media) > 0 {
			parts = append(parts, TextPart("Attached to the result of "+call.Name+" (call "+call.ID+"):"))
			parts = append(parts, media...)
		}
	}
	return parts
}

// ParseKind returns the kind of a media type, if it is one that more than one API accepts.
func ParseKind(mediaType rawjson.Text) (Kind, bool) {
	switch mediaType.Unescape() {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return KindImage, true
	case "application/pdf":
		return KindPDF, true
	case "audio/wav", "audio/mp3", "audio/mpeg":
		return KindAudio, true
	default:
		return KindText, false
	}
}

// ReadInlineMedia returns the part for base64 data. A text file becomes text, which every API accepts.
func (v *Validator) ReadInlineMedia(mediaType, data rawjson.Text) Part {
	v.Require(data != "", Malformed)
	essence, _, _ := strings.Cut(strings.ToLower(mediaType.Unescape()), ";")
	if essence == "image/jpg" {
		essence = "image/jpeg"
	}
	if strings.HasPrefix(essence, "text/") {
		text, err := base64.StdEncoding.DecodeString(data.Unescape())
		v.Require(err == nil && utf8.Valid(text), UnknownMedia)
		return TextPart(rawjson.Quote(string(text)))
	}
	kind, known := ParseKind(rawjson.Quote(essence))
	v.Require(known, UnknownMedia)
	return Part{Kind: kind, MediaType: rawjson.Quote(essence), Data: data}
}

// ReadMediaURL returns the part for a URL, which may be a data URL. Kind is what a web URL leads to.
func (v *Validator) ReadMediaURL(kind Kind, url rawjson.Text) Part {
	if header, isData := strings.CutPrefix(string(url), "data:"); isData {
		mediaType, data, isBase64 := strings.Cut(header, ";base64,")
		v.Require(isBase64, UnknownMedia)
		return v.ReadInlineMedia(rawjson.Text(mediaType), rawjson.Text(data))
	}
	v.Require(strings.HasPrefix(string(url), "https:") || strings.HasPrefix(string(url), "http:"), StoredFile)
	return Part{Kind: kind, URL: url}
}
