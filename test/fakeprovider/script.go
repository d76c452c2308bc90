package fakeprovider

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Script is what a provider does with the requests to come.
type Script struct {
	// Model limits the script to one model. The script without one serves all other models.
	Model string `json:"model,omitempty"`
	// Steps are taken in order, one per request.
	Steps []Step `json:"steps,omitempty"`
	// Default applies once the steps are consumed.
	Default Step `json:"default,omitzero"`
	// Select, if set, computes the step from each valid request, instead of Default. It must not call the provider.
	Select func(Request) Step `json:"-"`
}

// Step is the response to one request. The zero Step is a healthy response.
type Step struct {
	// Times repeats the step.
	Times int `json:"times,omitempty"`

	// Text is streamed a word at a time. With no Text, ToolCalls or Empty, it is Provider.Text.
	Text      string     `json:"text,omitempty"`
	ToolCalls []ToolCall `json:"toolCalls,omitempty"`
	// Thinking comes first, with a signature that the provider checks when it is sent back.
	Thinking string `json:"thinking,omitempty"`
	// Empty responds with a stop reason and no content.
	Empty bool `json:"empty,omitempty"`
	Stop  Stop `json:"stop,omitempty"`
	// StopReason is sent as it is, instead of the API's own stop reason or status.
	StopReason string `json:"stopReason,omitempty"`
	Usage      Usage  `json:"usage,omitzero"`

	// Error fails the request as its vendor does for that cause.
	Error Cause `json:"error,omitempty"`
	// Status overrides the error's status. Alone, it implies the usual cause.
	Status int `json:"status,omitempty"`
	// Message overrides the error's message.
	Message string `json:"message,omitempty"`
	// RetryAfter adds a retry delay to the error, in the vendor's own form.
	RetryAfter Duration `json:"retryAfter,omitempty"`

	Fault Fault `json:"fault,omitempty"`
	// After is the number of content events that precede the fault. At 0 only opening events do.
	After int `json:"after,omitempty"`

	// Delay passes before the headers.
	Delay Duration `json:"delay,omitempty"`
	// FirstToken passes between the opening events and the first content, or between the headers
	// and a body that is not streamed.
	FirstToken Duration `json:"firstToken,omitempty"`
	// Interval passes between content events.
	Interval Duration `json:"interval,omitempty"`
	// Ping is the period of keep-alives while a stream waits or stalls.
	Ping Duration `json:"ping,omitempty"`

	Headers map[string]string `json:"headers,omitempty"`
	// Gzip compresses the response, whether or not the caller asked.
	Gzip bool `json:"gzip,omitempty"`
	// Raw is sent as it is, with Status or 200, even to a request that the vendor would reject.
	Raw *Raw `json:"raw,omitempty"`

	details errorDetails
}

// Raw is a response given byte for byte.
type Raw struct {
	ContentType string `json:"contentType"`
	Body        string `json:"body"`
	// Chunk sends the body that many bytes at a time, a millisecond apart.
	Chunk int `json:"chunk,omitempty"`
}

// ToolCall is a tool call in a response.
type ToolCall struct {
	// ID is made up if empty.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Arguments is a JSON object, as text; {} if empty.
	Arguments string `json:"arguments,omitempty"`
	// Input makes it a custom tool's call, with this text instead of Arguments. Only Responses sends it.
	Input string `json:"input,omitempty"`
	// Namespace is that of the tool. Only Responses sends it.
	Namespace string `json:"namespace,omitempty"`
}

// Usage counts tokens. Input includes Cached, and Output includes Reasoning; each API reports them
// in its own way. The zero Usage stands for DefaultInputTokens and one output token per word.
type Usage struct {
	Input     int `json:"input"`
	Output    int `json:"output"`
	Cached    int `json:"cached,omitempty"`
	Reasoning int `json:"reasoning,omitempty"`
}

// DefaultInputTokens is the input of a response whose step gives no usage.
const DefaultInputTokens = 25

// Stop is why a response ends early.
type Stop string

// The stop reasons, beside the natural end.
const (
	Length  Stop = "length"
	Refusal Stop = "refusal"
)

// Fault is a way to break a response. Those that occur midway in a stream occur halfway through a
// body that is not streamed.
type Fault string

// The faults.
const (
	// Reset drops the connection before any response.
	Reset Fault = "reset"
	// Silence never responds.
	Silence Fault = "silence"
	// HTML is a load balancer's page, with Status or 502.
	HTML Fault = "html"
	// Cut drops the connection midway.
	Cut Fault = "cut"
	// Truncate ends the response midway, as if it were complete.
	Truncate Fault = "truncate"
	// Stall sends nothing from midway on, but for pings if the step has them.
	Stall Fault = "stall"
	// Corrupt sends half of one event's JSON, and continues.
	Corrupt Fault = "corrupt"
	// ErrorEvent ends a stream midway with the step's Error, or Overloaded. A request that is not
	// streamed gets that error with its status.
	ErrorEvent Fault = "errorEvent"
	// NoDone leaves out Chat's [DONE].
	NoDone Fault = "noDone"
	// Drip sends a token every Interval, or every second, without end.
	Drip Fault = "drip"
)

// UnmarshalText rejects a fault that does not exist.
func (f *Fault) UnmarshalText(text []byte) error {
	return parseEnum(f, text, Reset, Silence, HTML, Cut, Truncate, Stall, Corrupt, ErrorEvent, NoDone, Drip)
}

// UnmarshalText rejects a stop reason that does not exist.
func (s *Stop) UnmarshalText(text []byte) error { return parseEnum(s, text, Length, Refusal) }

func parseEnum[T ~string](into *T, text []byte, values ...T) error {
	if *into = T(text); !slices.Contains(values, *into) {
		return fmt.Errorf("%q is not one of %v", text, values)
	}
	return nil
}

// Duration is a time.Duration that JSON contains as text, such as "1.5s".
type Duration time.Duration

// Seconds returns a Duration of that many seconds.
func Seconds(n float64) Duration { return Duration(n * float64(time.Second)) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

func (s Step) String() string {
	text, _ := json.Marshal(s)
	return string(text)
}

func (s *Script) peekStep() Step {
	if len(s.Steps) == 0 {
		return s.Default
	}
	return s.Steps[0]
}

func (s *Script) takeStep() Step {
	step := s.peekStep()
	switch {
	case len(s.Steps) == 0:
	case step.Times > 1:
		s.Steps[0].Times--
	default:
		s.Steps = s.Steps[1:]
	}
	return step
}
