package fakeprovider

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// created is the timestamp of every response, so that equal responses have equal bytes.
const created = 1767225600

// response is a step with its defaults applied, ready for any encoder.
type response struct {
	request    *Request
	issuer     issuer
	compatible bool
	serial     int
	text       string
	thinking   string
	calls      []ToolCall
	stop       Stop
	rawStop    string
	usage      Usage
}

// encoder renders responses and errors in one API.
type encoder struct {
	body   func(response) string
	events func(response) []event
	ping   string
}

var encoders = map[API]encoder{
	Chat:       {encodeChatBody, encodeChatEvents, ": keep-alive\n\n"},
	Responses:  {encodeResponsesBody, encodeResponsesEvents, "event: keepalive\ndata: {\"type\":\"keepalive\"}\n\n"},
	Messages:   {encodeMessagesBody, encodeMessagesEvents, "event: ping\ndata: {\"type\": \"ping\"}\n\n"},
	Gemini:     {encodeGeminiBody, encodeGeminiEvents, "\r\n\r\n"},
	Embeddings: {body: encodeEmbeddingsBody},
	Other:      {body: encodeOtherBody},
}

func (p *Provider) buildResponse(request *Request, step Step, serial int) response {
	resp := response{
		request: request, issuer: issuer(p.options.Name), compatible: p.options.Compatible, serial: serial,
		text: step.Text, thinking: step.Thinking, calls: slices.Clone(step.ToolCalls), stop: step.Stop, rawStop: step.StopReason, usage: step.Usage,
	}
	if resp.text == "" && len(resp.calls) == 0 && !step.Empty {
		resp.text = p.Text()
	}
	prefix := "call_"
	if request.API == Messages {
		prefix = "toolu_"
	}
	for i, call := range resp.calls {
		resp.calls[i].Arguments = cmp.Or(call.Arguments, "{}")
		if request.API != Gemini {
			resp.calls[i].ID = cmp.Or(call.ID, resp.formatID(prefix, i))
		}
	}
	if resp.usage == (Usage{}) {
		resp.usage = Usage{Input: DefaultInputTokens, Output: len(splitWords(resp.text)) + len(splitWords(resp.thinking)) + len(resp.calls)}
	}
	return resp
}

func (resp response) formatID(prefix string, index int) string {
	return fmt.Sprintf("%s%s%012d%04d", prefix, resp.issuer.getFingerprint(), resp.serial, index)
}

// selectStopReason selects the API's stop reason for the way in which the response ends.
func (resp response) selectStopReason(done, toolCall, length, rejection string) string {
	switch {
	case resp.rawStop != "":
		return resp.rawStop
	case resp.stop == Length:
		return length
	case resp.stop == Refusal:
		return rejection
	case len(resp.calls) > 0:
		return toolCall
	default:
		return done
	}
}

// issuer is a provider's name, as the source of ids and signatures that it recognizes later.
type issuer string

func (i issuer) getFingerprint() string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(i))) }

func (i issuer) hasIssued(id string) bool { return strings.Contains(id, "_"+i.getFingerprint()) }

func (i issuer) sign(text string) string {
	sum := sha256.Sum256([]byte(string(i) + "\x00" + text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// phase is the part of a stream that an event belongs to.
type phase int

const (
	framing phase = iota
	content
	closing
)

type event struct {
	phase phase
	name  string
	data  string
}

func (e event) encode(api API) string {
	switch {
	case api == Gemini:
		return "data: " + e.data + "\r\n\r\n"
	case e.name != "":
		return "event: " + e.name + "\ndata: " + e.data + "\n\n"
	default:
		return "data: " + e.data + "\n\n"
	}
}

func splitWords(text string) []string {
	return slices.DeleteFunc(strings.SplitAfter(text, " "), func(word string) bool { return word == "" })
}

// splitArguments splits tool arguments where no JSON token need end.
func splitArguments(arguments string) []string {
	var parts []string
	for part := range slices.Chunk([]rune(arguments), 7) {
		parts = append(parts, string(part))
	}
	return parts
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func encodeArray(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func encodeOtherBody(resp response) string {
	return fmt.Sprintf(`{"id":%q,"object":"list","data":[],"text":%s}`, resp.formatID("obj_", 0), quote(resp.text))
}
