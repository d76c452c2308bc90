package fakeprovider

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// The paths that WithControl adds.
const (
	// ScriptPath takes a Script by PUT or POST.
	ScriptPath = "/fake/script"
	// RequestsPath serves a Log.
	RequestsPath = "/fake/requests"
	// ResetPath takes a POST, and forgets all scripts and requests.
	ResetPath = "/fake/reset"
	// HealthPath serves a probe, which is not counted as a request.
	HealthPath = "/healthz"
)

// Log is what a provider has received.
type Log struct {
	Count    int       `json:"count"`
	Requests []Request `json:"requests"`
}

// ReadScript decodes a script. A misspelled field is an error.
func ReadScript(r io.Reader) (Script, error) {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	var script Script
	if err := decoder.Decode(&script); err != nil {
		return Script{}, fmt.Errorf("reading the script: %w", err)
	}
	return script, nil
}

// WithControl serves the provider together with the paths by which another process drives it.
func (p *Provider) WithControl() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", p)
	mux.HandleFunc(HealthPath, func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST "+ResetPath, func(http.ResponseWriter, *http.Request) { p.Reset() })
	mux.HandleFunc(ScriptPath, func(w http.ResponseWriter, r *http.Request) {
		script, err := ReadScript(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		p.Load(script)
	})
	mux.HandleFunc(RequestsPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", jsonType)
		_ = json.NewEncoder(w).Encode(Log{Count: p.Count(), Requests: p.Requests()})
	})
	return mux
}
