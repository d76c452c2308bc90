package classify

import "testing"

func TestParseTokenCounts_ReadsEachVendorsWording(t *testing.T) {
	for message, expected := range map[string][2]int{
		"prompt is too long: 250000 tokens > 200000 maximum":                                                        {250000, 200000},
		"input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length":        {222000, 200000},
		"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.":       {9000, 8192},
		"maximum context length is 4096 tokens. However, you requested 5000 tokens (4000 in the messages, 1000 in)": {5000, 4096},
		"Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 1,300,000 tokens.":   {1300000, 272000},
		"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).":                   {1200000, 1048576},
		"This model's maximum prompt length is 131072 but the request contains 140000 tokens.":                      {140000, 131072},
		"The input (9000 tokens) is longer than the model's context length (8192 tokens).":                          {9000, 8192},
		"request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it":                 {5000, 4096},
		"This model's maximum context length is 128000 tokens. Request 987654321":                                   {},
		"prompt is too long: 99999999999999999999 tokens > 200000 maximum":                                          {},
		"Your input exceeds the context window of this model.":                                                      {},
	} {
		if requested, limit := ParseTokenCounts(message); [2]int{requested, limit} != expected {
			t.Errorf("%q: got %d and %d, expected %v", message, requested, limit, expected)
		}
	}
}
