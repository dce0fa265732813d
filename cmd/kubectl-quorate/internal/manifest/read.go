// Package manifest reads streams of Kubernetes objects as kubectl does, and
// writes them back with no more changed than was edited.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Stream is the documents of one or more files, in order.
type Stream []*Document

// Document is one YAML document or JSON value.
type Document struct {
	where string
	// separator is the line before the document, which may have a comment.
	separator string
	text      []byte
	isJSON    bool
	// read stays as it was, and edited holds the objects. Both are nil in a
	// document that has only comments.
	read, edited map[string]any
	objects      []*Object
}

// Object is a document, or an item of a List. Changes to it show in [Stream.Write].
type Object struct {
	unstructured.Unstructured
	document *Document
}

func (o *Object) String() string {
	return fmt.Sprintf("%s (%s %s)", o.document.where, o.GetKind(), o.GetName())
}

// Drop takes the object out of its stream.
func (o *Object) Drop() { clear(o.Object) }

// Objects lists what the stream holds.
func (s Stream) Objects() []*Object {
	var objects []*Object
	for _, document := range s {
		objects = append(objects, document.objects...)
	}
	return objects
}

// Read reads YAML or JSON. Source names it in errors.
func Read(r io.Reader, source string) (Stream, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	// Documents are split at newlines, so all but the first would be lost.
	if bytes.Contains(data, []byte("\r---")) {
		return nil, fmt.Errorf("%s: its lines end with a carriage return alone; save it with newlines", source)
	}
	var stream Stream
	lines, reader := strings.Split(string(data), "\n"), utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for line, number := 0, 1; ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return stream, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s, document %d: %w", source, number, err)
		}
		for _, document := range split(text) {
			if document.where = fmt.Sprintf("%s, document %d", source, number); line > 0 {
				document.separator = strings.TrimSpace(lines[line-1])
			}
			if err := document.parse(line); err != nil {
				return nil, fmt.Errorf("%s: %w", document.where, err)
			}
			if stream = append(stream, document); document.read != nil {
				number++
			}
		}
		line += bytes.Count(text, []byte("\n")) + 1
	}
}

// split finds the values in a run of JSON, which needs no separators.
func split(text []byte) []*Document {
	var values []*Document
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) && len(values) > 0 {
			return values
		} else if err != nil || !utilyaml.IsJSONBuffer(value) {
			return []*Document{{text: text}}
		}
		values = append(values, &Document{text: append(value, '\n'), isJSON: true})
	}
}

func (d *Document) parse(firstLine int) error {
	unmarshal := utilyaml.Unmarshal
	if d.isJSON {
		unmarshal = unmarshalJSON
	}
	var value any
	if unmarshal(d.text, &value) != nil {
		// Parsed at its place in the file, it gives the file's line numbers.
		return unmarshal(append(bytes.Repeat([]byte("\n"), firstLine), d.text...), &value)
	}
	if value == nil {
		return nil
	}
	if err := d.collect(value); err != nil {
		return err
	}
	d.edited, _ = value.(map[string]any)
	d.read = runtime.DeepCopyJSON(d.edited)
	return nil
}

func (d *Document) collect(value any) error {
	object := &Object{document: d}
	object.Object, _ = value.(map[string]any)
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return errors.New("it is not a Kubernetes object; each needs an apiVersion and a kind")
	}
	items, isList := itemsOf(object.Object)
	if !isList {
		d.objects = append(d.objects, object)
	}
	for i, item := range items {
		if err := d.collect(item); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

func itemsOf(object map[string]any) (items []any, isList bool) {
	if kind, _ := object["kind"].(string); strings.HasSuffix(kind, "List") {
		items, isList = object["items"].([]any)
	}
	return items, isList
}
