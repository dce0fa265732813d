package recipe

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	yamlv3 "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// ToJSON gives the one document of a recipe's file.
// It refuses what would otherwise be lost without a word: a second document, and a tag.
func ToJSON(text []byte) ([]byte, error) {
	if bytes.Contains(text, []byte("\r---")) {
		return nil, errors.New("its lines end with a carriage return alone; save it with newlines")
	}
	if err := checkNodes(text); err != nil {
		return nil, err
	}
	found := []byte("null")
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		data, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err == nil {
			data, err = yaml.YAMLToJSONStrict(data)
		}
		switch {
		case err != nil:
			return nil, err
		case string(data) == "null":
		case string(found) != "null":
			return nil, errors.New("a recipe is one document; remove the --- between its parts")
		default:
			found = data
		}
	}
}

var (
	// bareTag is a ! with no name. The parser keeps no trace of one, so it is given a name first.
	bareTag = regexp.MustCompile(`!([\s>,\]}]|$)`)
	// likelyTag finds the cause where a tag has left a text that does not parse.
	likelyTag = regexp.MustCompile(`(?m)^[^#"'\n]*(:|-|\[|,)[ \t]+!`)
)

func tagError(line int) error {
	return fmt.Errorf("line %d: YAML takes a ! at the start of a value for a tag, and drops it; put the value in quotes", line)
}

func checkNodes(text []byte) error {
	documents := yamlv3.NewDecoder(bytes.NewReader(bareTag.ReplaceAll(text, []byte("!t$1"))))
	left := maxBytes
	for {
		var document yamlv3.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			if at := likelyTag.FindIndex(text); at != nil {
				return errors.Join(err, tagError(1+bytes.Count(text[:at[1]], []byte("\n"))))
			}
			return err
		}
		if err := checkNode(&document, 0, &left); err != nil {
			return err
		}
	}
}

// checkNode takes a node's size, with its aliases written out, from what is left.
func checkNode(node *yamlv3.Node, depth int, left *int) error {
	*left -= max(len(node.Value), 1)
	switch {
	case node.Style&yamlv3.TaggedStyle != 0:
		return tagError(node.Line)
	case depth > maxDepth:
		return fmt.Errorf("line %d: it is nested more than %d deep", node.Line, maxDepth)
	case *left < 0:
		return fmt.Errorf("it is over %d KiB once its aliases are written out", maxBytes>>10)
	case node.Alias != nil:
		return checkNode(node.Alias, depth+1, left)
	}
	for _, child := range node.Content {
		if err := checkNode(child, depth+1, left); err != nil {
			return err
		}
	}
	return nil
}
