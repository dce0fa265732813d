package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	sigsyaml "sigs.k8s.io/yaml"
)

// Write writes the stream with the edits made to its objects, or else nothing.
func (s *Stream) Write(w io.Writer) error {
	var out bytes.Buffer
	onlyJSON := !slices.ContainsFunc(s.documents, func(d *Document) bool { return !d.isJSON })
	for _, d := range s.documents {
		text, err := d.render()
		if err != nil {
			return fmt.Errorf("%s: %w", d.where, err)
		}
		if out.Len() > 0 && len(text) > 0 && !onlyJSON && !bytes.HasPrefix(text, []byte("---")) {
			out.WriteString("---" + strings.TrimPrefix(d.separator, "---") + "\n")
		}
		out.Write(text)
	}
	_, err := out.WriteTo(w)
	return err
}

func (d *Document) render() ([]byte, error) {
	if d.original == nil || reflect.DeepEqual(d.original, d.fields) {
		return d.text, nil
	}
	head := d.head()
	if len(d.fields) == 0 {
		if !bytes.Contains(head, []byte("#")) {
			return nil, nil
		}
		return head, nil // It may be the whole file's heading.
	}
	want := withoutDropped(runtime.DeepCopyJSON(d.fields))
	if d.isJSON {
		text, err := json.MarshalIndent(want, "", "  ")
		return append(text, '\n'), err
	}
	text, err := d.rewrite(d.text[len(head):])
	var got map[string]any
	if err != nil || utilyaml.Unmarshal(text, &got) != nil || !reflect.DeepEqual(got, want) {
		return nil, errors.Join(errors.New("its YAML cannot be edited without changing its meaning; "+
			"write out its anchors, or pass it as JSON"), err)
	}
	return slices.Concat(head, text), nil
}

// head is the comments and blank lines before the document's content.
func (d *Document) head() []byte {
	size := 0
	for line := range bytes.Lines(d.text) {
		if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 && trimmed[0] != '#' && !bytes.HasPrefix(line, []byte("---")) {
			break
		}
		size += len(line)
	}
	return d.text[:size]
}

func withoutDropped(object map[string]any) map[string]any {
	if items, isList := itemsOf(object); isList {
		object["items"] = slices.DeleteFunc(items, func(item any) bool {
			fields, _ := item.(map[string]any)
			return len(withoutDropped(fields)) == 0
		})
	}
	return object
}

func (d *Document) rewrite(text []byte) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return nil, err
	}
	// An edit must not reach through an anchor into what else refers to it.
	_, isList := itemsOf(d.original)
	anchored := slices.ContainsFunc(document.Content[0].Content, func(n *yaml.Node) bool { return n.Anchor != "" })
	root := tidy(document.Content[0], isList || anchored)
	if err := edit(root, d.original, d.fields); err != nil {
		return nil, err
	}
	document.Content[0] = root
	indent := yaml.SequenceIndentStyle(yaml.DeriveSeqIndentStyle(string(text)))
	return yaml.MarshalWithOptions(&document, &yaml.EncoderOptions{SeqIndent: indent})
}

// tidy copies a tree in a form that the encoder writes back faithfully.
func tidy(node *yaml.Node, expand bool) *yaml.Node {
	if expand && node.Kind == yaml.AliasNode {
		return tidy(node.Alias, expand)
	}
	copied := *node
	copied.Content = nil
	if expand {
		copied.Anchor = ""
	}
	if copied.Tag == "!!merge" {
		copied.Tag = ""
	}
	if copied.Style&yaml.FoldedStyle != 0 {
		copied.Style = yaml.LiteralStyle // Folding again can add line breaks.
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, tidy(child, expand))
	}
	return &copied
}

// edit changes a node whose value is was, so that its value is want.
func edit(node *yaml.Node, was, want any) error {
	wasFields, wasMap := was.(map[string]any)
	wantFields, wantMap := want.(map[string]any)
	wasItems, _ := was.([]any)
	wantItems, _ := want.([]any)
	switch {
	case reflect.DeepEqual(was, want):
		return nil
	case node.Kind == yaml.MappingNode && wasMap && wantMap:
		return editFields(node, wasFields, wantFields)
	case node.Kind == yaml.SequenceNode && len(wasItems) == len(wantItems):
		var errs []error
		for i, item := range node.Content {
			errs = append(errs, edit(item, wasItems[i], wantItems[i]))
		}
		node.Content = slices.DeleteFunc(node.Content, func(n *yaml.Node) bool {
			return n.Kind == yaml.MappingNode && len(n.Content) == 0
		})
		return errors.Join(errs...)
	}
	text, err := sigsyaml.Marshal(want)
	var fresh yaml.Node
	if err = errors.Join(err, yaml.Unmarshal(text, &fresh)); err != nil {
		return err
	}
	comment := node.LineComment
	*node = *fresh.Content[0]
	node.LineComment = comment
	return nil
}

func editFields(node *yaml.Node, was, want map[string]any) error {
	var content []*yaml.Node
	var errs []error
	written := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		value, stays := want[key]
		if stays {
			errs = append(errs, edit(pair[1], was[key], value))
		}
		written[key] = true
		if stays || (key == "<<" && len(want) > 0) {
			content = append(content, pair...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !written[key] && !reflect.DeepEqual(was[key], want[key]) {
			content = append(content, yaml.NewStringRNode(key).YNode(), &yaml.Node{})
			errs = append(errs, edit(content[len(content)-1], nil, want[key]))
		}
	}
	node.Content = content
	return errors.Join(errs...)
}
