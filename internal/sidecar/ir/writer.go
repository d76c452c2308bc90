package ir

import (
	"github.com/llm-resilience/operator/internal/sidecar/models"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// Writer writes a request or a response, and rejects what its API does not support.
type Writer struct {
	rawjson.Writer
	Validator
}

// NewAppendWriter returns a Writer that appends a copy of its input to dst.
func NewAppendWriter(dst []byte) Writer { return Writer{Writer: rawjson.NewAppendWriter(dst)} }

// WriteURL writes the string that locates media: its web URL, or a data URL.
func (w *Writer) WriteURL(p Part) {
	if p.URL != "" {
		w.Write(`"$"`, p.URL)
		return
	}
	w.Write(`"data:$;base64,$"`, p.MediaType, p.Data)
}

// Patch adjusts a request in its own API, and rejects what its target does not support.
type Patch struct {
	*rawjson.Patch
	Validator
}

// ClampLimit lowers a member of object to the model's limit on output tokens, and returns it.
func (p *Patch) ClampLimit(object rawjson.Object, name string, capabilities models.Capabilities) int {
	requested := object.Get(name).Int()
	if capabilities.ClampLimit(requested) != requested {
		p.Update(object, name, rawjson.FormatNumber(capabilities.ClampLimit(requested)))
	}
	return capabilities.ClampLimit(requested)
}

// ClampEffort changes a member of object to an effort that the model accepts, and returns it.
func (p *Patch) ClampEffort(object rawjson.Object, name string, capabilities models.Capabilities) models.Effort {
	requested := models.ParseEffort(object.Get(name).Unescape())
	clamped := capabilities.ClampEffort(requested)
	if clamped != requested {
		p.Update(object, name, clamped.Name().Value())
	}
	return clamped
}

// MakeIDPortable makes a call id one that every API accepts.
func (p *Patch) MakeIDPortable(id rawjson.Value) {
	if clamped := MakePortableID(id.Text()); id.IsString() && clamped != id.Text() {
		p.Replace(id, clamped.Value())
	}
}
