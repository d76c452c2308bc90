package ir

import (
	"github.com/llm-resilience/operator/internal/sidecar/protocol"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

func (r *ResponseBuilder) reserveBytes(bytes int) bool {
	if r.size += bytes; r.size > maxResponseSize {
		r.Fail(ErrResponseSize)
	}
	return r.err == nil
}

func (r *ResponseBuilder) appendText(text rawjson.Text) {
	switch {
	case text == "" || !r.reserveBytes(len(text)):
	case r.isToolCallOpen():
		if n := len(r.deferred); (n == 0 || r.deferred[n-1].IsToolCall()) && r.reserveBytes(blockCost) {
			r.deferred = append(r.deferred, &pendingBlock{isDeferred: true})
		}
		if r.err == nil {
			last := r.deferred[len(r.deferred)-1]
			last.content = append(last.content, text...)
		}
	default:
		r.writeText(text)
	}
}

// writeText adds text to the open block, which it first opens if that is not text.
func (r *ResponseBuilder) writeText(text rawjson.Text) {
	if len(r.Blocks) > 0 && r.open == nil {
		r.extendBlock(text)
		return
	}
	r.leadingSpace = append(r.leadingSpace, text...)
	if (!r.NoBlankText || !text.IsBlank()) && r.reserveBytes(blockCost) {
		text = rawjson.Text(r.leadingSpace)
		r.beginBlock(&pendingBlock{})
		r.extendBlock(text)
	}
}

// isToolCallOpen reports whether the open call may have more to come.
func (r *ResponseBuilder) isToolCallOpen() bool {
	if r.open == nil || len(r.deferred) > 0 {
		return r.open != nil
	}
	last, _ := r.GetLastBlock()
	return !r.open.ended && !rawjson.TrimValue(last.Content().Unescape()).IsValid()
}

func (r *ResponseBuilder) beginStream() {
	if !r.begun && r.Encoder != nil {
		r.begun = true
		r.Encoder.WriteStart(&r.Out, &r.Response)
	}
}

func (r *ResponseBuilder) beginBlock(next *pendingBlock) {
	r.beginStream()
	r.endBlock()
	block := Block{ID: next.ID, Name: next.Name}
	r.open, r.leadingSpace = nil, nil
	if block.IsToolCall() {
		r.open = next
		if block.ID == "" {
			block.ID = GenerateID("call")
		}
		block.ID = r.IDs.ClaimUnique(block.ID)
		if original, renamed := r.OriginalNames[block.Name]; renamed {
			block.Name = original
		}
		if form, found := r.Forms[block.Name]; found {
			block.Kind, block.Namespace, block.Name = form.Kind, form.Namespace, form.Name
		}
	}
	r.Blocks = append(r.Blocks, block)
	if r.Encoder != nil {
		r.Encoder.WriteBlockStart(&r.Out, &r.Response)
	}
}

func (r *ResponseBuilder) extendBlock(delta rawjson.Text) {
	if delta == "" || r.err != nil {
		return
	}
	last, _ := r.GetLastBlock()
	last.content = append(last.content, delta...)
	if r.Encoder != nil {
		r.Encoder.WriteDelta(&r.Out, &r.Response, delta)
		r.hasContent = r.hasContent || !last.IsToolCall() || !r.DefersCalls && !last.Kind.IsBuffered()
	}
}

func (r *ResponseBuilder) endBlock() {
	if len(r.Blocks) == 0 {
		return
	}
	if last, _ := r.GetLastBlock(); last.IsToolCall() && last.Content().IsBlank() && r.Stop != protocol.StopIncomplete {
		r.extendBlock("{}")
	}
	if r.Encoder != nil {
		r.Encoder.WriteBlockEnd(&r.Out, &r.Response)
		r.hasContent = r.hasContent || r.Blocks[len(r.Blocks)-1].Kind.IsBuffered()
	}
}
