// Package recordings reads real exchanges with providers from the directory named by RECORDINGS_DIR.
// Its *.jsonl files contain one exchange a line.
package recordings

import (
	"bytes"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/llm-resilience/operator/test/fakeprovider"
)

// Exchange is one request and its response.
type Exchange struct {
	ID string `json:"id"`
	// Format is chat, responses, messages or gemini.
	Format      string          `json:"api"`
	Path        string          `json:"path"`
	Request     json.RawMessage `json:"request"`
	Status      int             `json:"status"`
	ContentType string          `json:"contentType"`
	Response    string          `json:"response"`
}

// Load returns every exchange, or skips the test if there is no directory of them.
func Load(tb testing.TB) []Exchange {
	tb.Helper()
	dir := os.Getenv("RECORDINGS_DIR")
	if dir == "" {
		tb.Skip("skipped: RECORDINGS_DIR is unset")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	var exchanges []Exchange
	for _, file := range files {
		data, err := os.ReadFile(filepath.Clean(file))
		if err != nil {
			tb.Fatal(err)
		}
		for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
			var exchange Exchange
			if err := decoder.Decode(&exchange); err != nil {
				tb.Fatalf("%s: %v", file, err)
			}
			exchanges = append(exchanges, exchange)
		}
	}
	if len(exchanges) == 0 {
		tb.Fatalf("RECORDINGS_DIR is %s, which contains no exchanges", dir)
	}
	return exchanges
}

// API is the exchange's wire format.
func (e Exchange) API() fakeprovider.API {
	return map[string]fakeprovider.API{
		"chat": fakeprovider.Chat, "responses": fakeprovider.Responses, "messages": fakeprovider.Messages, "gemini": fakeprovider.Gemini,
	}[e.Format]
}

// Model is the model that the request names.
func (e Exchange) Model() string {
	if e.API() == fakeprovider.Gemini {
		model, _, _ := strings.Cut(path.Base(e.Path), ":")
		return model
	}
	return gjson.GetBytes(e.Request, "model").Str
}

// IsStreamed reports whether the response is a stream of events.
func (e Exchange) IsStreamed() bool { return strings.HasPrefix(e.ContentType, "text/event-stream") }

// IsCompatible reports whether the server was not OpenAI, but one that imitates its Chat API.
func (e Exchange) IsCompatible() bool {
	if e.API() != fakeprovider.Chat {
		return false
	}
	model := e.Model()
	openAIs := strings.HasPrefix(model, "gpt-") && !strings.HasPrefix(model, "gpt-oss") || len(model) > 1 && model[0] == 'o' && model[1] <= '9'
	return e.Path != "/v1/chat/completions" || !openAIs
}

// Step makes a fake provider give the recorded response.
func (e Exchange) Step() fakeprovider.Step {
	return fakeprovider.Step{Status: e.Status, Raw: &fakeprovider.Raw{ContentType: e.ContentType, Body: e.Response}}
}
