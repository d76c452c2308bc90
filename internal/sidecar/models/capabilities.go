// Package models records which parameters each model accepts.
package models

// Capabilities list what a model rejects. The zero value rejects nothing.
type Capabilities struct {
	Rules
	// MaxOutput is the highest output limit that it accepts; 0 if unknown.
	MaxOutput int
	// ContextLength, if set, is the output limit from which a request is sent with none, since it could not fit.
	ContextLength int
	// LimitName is the only name under which it accepts that limit on Chat.
	LimitName string
	// Efforts are those that it accepts; none if unknown.
	Efforts Efforts
	// Rejected lists the paths of optional parameters that it rejects, separated by spaces.
	Rejected string
}

// ClampLimit returns a limit on output tokens, lowered to what the model accepts; 0 for none.
func (c Capabilities) ClampLimit(tokens int) int {
	if c.MaxOutput > 0 {
		tokens = min(tokens, c.MaxOutput)
	}
	if c.ContextLength > 0 && tokens >= c.ContextLength {
		return 0
	}
	return tokens
}

// ClampEffort returns the effort nearest to e that the model is known to take, or e.
func (c Capabilities) ClampEffort(e Effort) Effort {
	switch {
	case c.Has(NoReasoning):
		return 0
	case c.Efforts == 0:
		return e
	default:
		return c.Efforts.FindNearest(e)
	}
}

// ClampForeignEffort is ClampEffort for an effort that was meant for another vendor. An unknown model gets
// only the efforts that all reasoning models take.
func (c Capabilities) ClampForeignEffort(e Effort) Effort {
	if c.Efforts == 0 {
		if e == EffortNone {
			return 0
		}
		c.Efforts = lowToHigh
	}
	return c.ClampEffort(e)
}

// IsReasoning reports whether the model reasons when asked for e.
func (c Capabilities) IsReasoning(e Effort) bool {
	return e > EffortNone || e == 0 && c.Has(ReasonsByDefault)
}
