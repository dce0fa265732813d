// Package manifest reads streams of Kubernetes objects as kubectl does,
// and writes them back with no more changed than was edited.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/cache"
)

// Stream is the documents of one or more files, in order. The zero value is empty.
type Stream struct {
	documents []*Document
	objects   []*Object
	byName    map[string][]*Object
	byPlace   map[cache.ObjectName][]*Object
	// bytes and entries count against the limits.
	bytes, entries int
}

// Document is one YAML document or JSON value.
type Document struct {
	// source is the file, and where also has the document's number in it.
	source, where string
	linesBefore   int
	// separator is the line before the document, which may have a comment.
	separator string
	text      []byte
	isJSON    bool
	// fields holds the objects. It is nil in a document that has only comments.
	fields map[string]any
	// original is what the text says. It is nil until the first edit.
	original map[string]any
}

// Object is a document, or an item of a List.
type Object struct {
	unstructured.Unstructured
	document *Document
	// position is the object's in its stream.
	position int
	faults   []error
}

func (o *Object) String() string {
	return fmt.Sprintf("%s (%s %s)", o.document.where, o.GetKind(), o.GetName())
}

// Source is the file that has the object, and the number of its document.
func (o *Object) Source() string { return o.document.where }

// Edit gives the object for changing. The changes show in [Stream.Write].
func (o *Object) Edit() *unstructured.Unstructured {
	if d := o.document; d.original == nil {
		value, _, _ := d.parse() // It has been parsed before.
		d.original, _ = value.(map[string]any)
	}
	return &o.Unstructured
}

// Drop takes the object out of its stream.
func (o *Object) Drop() { clear(o.Edit().Object) }

// Objects lists what the stream holds.
func (s *Stream) Objects() []*Object { return s.objects }

// Named lists the objects of any kind that have a name, and may be in a namespace.
// An empty namespace, whether given or the object's, may be any. Of an object that is defined twice, it has the later.
func (s *Stream) Named(namespace, name string) []*Object {
	named := s.byName[name]
	if namespace != "" {
		named = slices.Concat(s.byPlace[cache.NewObjectName("", name)], s.byPlace[cache.NewObjectName(namespace, name)])
		slices.SortFunc(named, func(a, b *Object) int { return a.position - b.position })
	}
	applied, _ := Applied(named, namespace)
	return applied
}

// noManifestError is for a file of some other purpose, such as a chart's values.
type noManifestError struct{ error }

// objectKey matches in any text that is meant to hold an object, however broken.
var objectKey = regexp.MustCompile(`(?i)\b(kind|apiVersion)["']?\s*:`)

// Read adds YAML or JSON to the stream. Source names it in errors. A document that cannot be read keeps no other out.
func (s *Stream) Read(r io.Reader, source string) error {
	if s.byName == nil {
		s.byName = map[string][]*Object{}
		s.byPlace = map[cache.ObjectName][]*Object{}
	}
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, int64(maxStreamBytes-s.bytes+1)))
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	s.bytes += len(data)
	if s.bytes > maxStreamBytes {
		return fmt.Errorf("%s: %w", source, errStreamTooLarge)
	}
	// Files that were joined each keep their byte order mark.
	data = withoutHelmLines(bytes.ReplaceAll(data, []byte("\n\ufeff"), []byte("\n")))
	objectsBefore := len(s.objects)
	errs := s.addDocuments(data, source)
	err = errors.Join(errs...)
	if err == nil || len(s.objects) > objectsBefore || errors.Is(err, errStreamTooLarge) {
		return err
	}
	isBroken := func(err error) bool { return !errors.Is(err, errNoObject) }
	if slices.ContainsFunc(errs, isBroken) && objectKey.Match(data) {
		return err
	}
	return noManifestError{err}
}

func (s *Stream) addDocuments(data []byte, source string) (errs []error) {
	// Documents are split at newlines, so all but the first would be lost.
	if bytes.Contains(data, []byte("\r---")) {
		return []error{fmt.Errorf("%s: its lines end with a carriage return alone; save it with newlines", source)}
	}
	documents, err := s.split(data)
	if err != nil {
		return []error{fmt.Errorf("%s: %w", source, err)}
	}
	number := 1
	for _, document := range documents {
		document.source = source
		document.where = fmt.Sprintf("%s, document %d", source, number)
		err := s.add(document)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", document.where, err))
		}
		if len(errs) == maxBrokenDocuments {
			return append(errs, fmt.Errorf("%s: the rest was not read", source))
		}
		if err != nil || document.fields != nil {
			number++
		}
	}
	return errs
}

// split finds the documents of a file, and refuses one with too many entries before any is parsed.
func (s *Stream) split(data []byte) (documents []*Document, _ error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	rest := data
	linesBefore := 0
	separator := []byte(nil)
	for {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("after line %d: %w", linesBefore, err)
		}
		for _, document := range valuesIn(text) {
			s.entries += entriesIn(document.text, document.isJSON)
			if s.entries > maxStreamEntries || len(s.documents)+len(documents) >= maxDocuments {
				return nil, errStreamTooLarge
			}
			document.linesBefore = linesBefore
			document.separator = string(bytes.TrimSpace(separator))
			documents = append(documents, document)
		}
		// The reader drops the separator, which is the line after the text.
		for range bytes.Count(text, []byte("\n")) + 1 {
			separator, rest, _ = bytes.Cut(rest, []byte("\n"))
			linesBefore++
		}
	}
}

// valuesIn finds the values in a run of JSON, which needs no separators.
func valuesIn(text []byte) []*Document {
	var values []*Document
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		ended := errors.Is(err, io.EOF) && len(values) > 0
		if ended || len(values) > maxDocuments {
			return values
		}
		if err != nil || !utilyaml.IsJSONBuffer(value) {
			return []*Document{{text: text}}
		}
		values = append(values, &Document{text: append(value, '\n'), isJSON: true})
	}
}

func (d *Document) parse() (any, faults, error) {
	if d.isJSON {
		return parseJSON(d.text)
	}
	return parseYAML(d.text, d.linesBefore)
}

func (s *Stream) add(d *Document) error {
	value, found, err := d.parse()
	if err != nil {
		return err
	}
	if value == nil {
		s.documents = append(s.documents, d)
		return nil
	}
	if items, isArray := value.([]any); isArray && slices.ContainsFunc(items, resemblesObject) {
		return errors.New("it is an array of objects; give them one after another, or as the items of a List")
	}
	if !resemblesObject(value) {
		return fmt.Errorf("%w; it starts with %q", errNoObject, d.opening())
	}
	s.documents = append(s.documents, d)
	d.fields, _ = value.(map[string]any)
	return s.collect(d, value, "", found)
}

var errNoObject = errors.New("it is not a Kubernetes object, which needs an apiVersion and a kind")

// resemblesObject asks for two of an object's fields,
// since a chart's values may have a kind, and Chart.yaml has an apiVersion.
func resemblesObject(value any) bool {
	fields, _ := value.(map[string]any)
	count := 0
	for key := range fields {
		if slices.Contains([]string{"apiversion", "kind", "metadata", "spec", "items"}, strings.ToLower(key)) {
			count++
		}
	}
	return count >= 2
}

// settingLine is a key and its value, which may be a password.
// A program's message starts with a capital, or has no colon.
var settingLine = regexp.MustCompile(`^(\W*([a-z][\w.-]*|[A-Z_]+)["']?\s*[:=]).*`)

// opening is the start of the document's first line.
func (d *Document) opening() string {
	line, _, _ := bytes.Cut(d.text[len(d.head()):], []byte("\n"))
	return fmt.Sprintf("%.200s", settingLine.ReplaceAll(bytes.TrimSpace(line), []byte("$1")))
}

var kindName = regexp.MustCompile(`^[A-Za-z0-9-]+$`)

// collect adds the object that stands at a path in a document, or the items of a List there.
func (s *Stream) collect(d *Document, value any, path string, found faults) error {
	object := &Object{document: d, faults: found[path]}
	object.Object, _ = value.(map[string]any)
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return errors.New("it is not a Kubernetes object; each needs an apiVersion and a kind")
	}
	// Such an object would be passed over as one of some other kind.
	if !kindName.MatchString(object.GetKind()) {
		return fmt.Errorf("there is no kind %+q; a kind has only ASCII letters, digits and hyphens", object.GetKind())
	}
	if i := slices.IndexFunc(object.faults, func(err error) bool { return errors.Is(err, errNoSeparator) }); i >= 0 {
		return object.faults[i]
	}
	items, isList := itemsOf(object.Object)
	if !isList {
		place := cache.MetaObjectToName(object)
		object.position = len(s.objects)
		s.objects = append(s.objects, object)
		s.byName[place.Name] = append(s.byName[place.Name], object)
		s.byPlace[place] = append(s.byPlace[place], object)
		return nil
	}
	// A List that repeats its items would hide all but the last of them.
	if len(object.faults) > 0 {
		return errors.Join(object.faults...)
	}
	untype(object, items)
	var errs []error
	for i, item := range items {
		err := s.collect(d, item, fmt.Sprintf("%sitems[%d].", path, i), found)
		if err != nil && len(errs) < maxBrokenDocuments {
			errs = append(errs, fmt.Errorf("items[%d]: %w", i, err))
		}
	}
	return errors.Join(errs...)
}

// untype makes a plain List of one such as a StatefulSetList, in which the API server leaves out each item's kind.
func untype(list *Object, items []any) {
	kind, isTyped := strings.CutSuffix(list.GetKind(), "List")
	if !isTyped || kind == "" {
		return
	}
	for _, item := range items {
		fields, isMapping := item.(map[string]any)
		if isMapping && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"] = kind
			fields["apiVersion"] = list.GetAPIVersion()
		}
	}
	list.SetAPIVersion("v1")
	list.SetKind("List")
}

func itemsOf(object map[string]any) (items []any, isList bool) {
	// As in kubectl, the items make a list, whatever its kind says.
	kind, _ := object["kind"].(string)
	value, given := object["items"]
	items, isList = value.([]any)
	return items, isList || (given && value == nil && strings.HasSuffix(kind, "List"))
}
