package fakeprovider

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
)

// ComputeVector returns the embedding of an input by a model, at any provider.
func ComputeVector(model, input string) []float32 {
	sum := sha256.Sum256([]byte(model + "\x00" + input))
	vector := make([]float32, 8)
	for i := range vector {
		vector[i] = float32(sum[i])/128 - 1
	}
	return vector
}

func encodeEmbeddingsBody(resp response) string {
	inputs := resp.request.Get("input").Array()
	if len(inputs) > 0 && inputs[0].Type == gjson.Number {
		inputs = []gjson.Result{resp.request.Get("input")}
	}
	var items []string
	for i, input := range inputs {
		vector := ComputeVector(resp.request.Model, input.String())
		encoded, _ := json.Marshal(vector)
		if resp.request.Get("encoding_format").Str == "base64" {
			packed, _ := binary.Append(nil, binary.LittleEndian, vector)
			encoded, _ = json.Marshal(packed)
		}
		items = append(items, fmt.Sprintf(`{"object":"embedding","index":%d,"embedding":%s}`, i, encoded))
	}
	return fmt.Sprintf(`{"object":"list","data":%s,"model":%s,"usage":{"prompt_tokens":%d,"total_tokens":%[3]d}}`,
		encodeArray(items), quote(resp.request.Model), resp.usage.Input)
}
