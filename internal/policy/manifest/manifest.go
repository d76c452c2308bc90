// Package manifest reads the objects of a file as kubectl does, with the same decoders.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// MaxSize is the largest file that Read takes.
const MaxSize = 16 << 20

// Object is one object of a file.
type Object struct {
	unstructured.Unstructured

	// Duplicates has an error for each field that is written twice, of which decoding keeps the last.
	Duplicates []error
}

// Read returns the objects of a YAML or JSON file, with each List replaced by its items.
func Read(file []byte) ([]Object, error) {
	if len(file) > MaxSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxSize>>20)
	}
	text := transform.NewReader(bytes.NewReader(file), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	documents := utilyaml.NewYAMLReader(bufio.NewReader(text))
	var objects []Object
	for n := 1; ; n++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			objects, err = appendDocument(objects, document)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
	}
}

func appendDocument(objects []Object, document []byte) ([]Object, error) {
	// Only this form keeps repeated keys. JSON that is not also YAML goes without the check.
	var written yaml.MapSlice
	_ = yaml.Unmarshal(document, &written)

	// A document of JSON may contain several values.
	for values := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(document), len(document)); ; written = nil {
		var raw json.RawMessage
		if err := values.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w (the usual causes: indentation, a tab, a no-break space, a pasted ``` fence)", err)
		}
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		var value any
		if err := utiljson.Unmarshal(raw, &value); err != nil {
			return nil, err
		}
		var err error
		if objects, err = appendObject(objects, value, written); err != nil {
			return nil, err
		}
	}
}

func appendObject(objects []Object, value, written any) ([]Object, error) {
	fields, _ := value.(map[string]any)
	object := Object{Object: fields}
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return nil, errors.New("not a Kubernetes object: it needs apiVersion and kind")
	}
	items, isList := fields["items"].([]any)
	if !isList {
		object.Duplicates = findDuplicates(nil, written)
		if len(findValues(written, "kind")) > 1 {
			return nil, errors.New(`duplicate field "kind": put a line of --- between objects`)
		}
		return append(objects, object), nil
	}
	var writtenItems []any
	for _, list := range findValues(written, "items") {
		writtenItems, _ = list.([]any)
	}
	writtenItems = append(writtenItems, make([]any, len(items))...)
	for i, item := range items {
		var err error
		if objects, err = appendObject(objects, item, writtenItems[i]); err != nil {
			return nil, fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return objects, nil
}
