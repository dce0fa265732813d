package recipe

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// Decoded whole, a reply of small objects takes thirty times its size. So it stays text, and a part
// is opened when an expression reads it. Only long parts stay open; a short one is quick to read again.
const (
	longPart = 2 << 10
	// These are about the bytes that an open part takes, and that each of its items or fields takes.
	partWeight, itemWeight, fieldWeight = 400, 8, 64
)

// replyJSON is a valid JSON text, as CEL's values.
type replyJSON struct {
	text string
	open map[span]ref.Val
}

// span is where one value is in the text.
type span struct{ start, end uint32 }

// weighJSON checks a text, and gives the most memory that its open parts can take.
func weighJSON(text string) (weight int, _ error) {
	type container struct{ start, items, weightEach int }
	var stack []container
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '"':
			start := i
			i = endOfString(text, i) - 1
			if i-start >= longPart && !isVerbatim(text[start:i]) {
				weight += i - start
			}
		case c == '[':
			stack = append(stack, container{i, 1, itemWeight})
		case c == '{':
			stack = append(stack, container{i, 1, fieldWeight})
		case len(stack) == 0:
		case c == ',':
			stack[len(stack)-1].items++
		case c == ']' || c == '}':
			closed := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if i-closed.start >= longPart {
				weight += partWeight + closed.items*closed.weightEach
			}
		}
		if len(stack) > maxDepth {
			return 0, fmt.Errorf("the reply is nested more than %d deep", maxDepth)
		}
	}
	if !json.Valid([]byte(text)) {
		return 0, errors.New("the reply is not JSON")
	}
	return weight, nil
}

// openJSON takes a text that weighJSON has passed.
func openJSON(text string) ref.Val {
	r := &replyJSON{text: strings.TrimSpace(text), open: map[span]ref.Val{}}
	return r.value(span{0, uint32(len(r.text))})
}

// NativeToValue implements [types.Adapter], through which CEL's lists and maps open their spans.
func (r *replyJSON) NativeToValue(native any) ref.Val {
	if at, isSpan := native.(span); isSpan {
		return r.value(at)
	}
	return valueOf(native)
}

func (r *replyJSON) value(at span) ref.Val {
	switch {
	case at.end-at.start > longPart:
		if r.open[at] == nil {
			r.open[at] = r.decode(at)
		}
		return r.open[at]
	case r.text[at.start] == '{':
		return shortObject{r, at}
	}
	return r.decode(at)
}

// decode opens one level.
func (r *replyJSON) decode(at span) ref.Val {
	text := r.text[at.start:at.end]
	switch text[0] {
	case '{':
		return r.object(at)
	case '[':
		var items []span
		for item := r.next(at.start+1, at); item != (span{}); item = r.next(item.end, at) {
			items = append(items, item)
		}
		return types.NewDynamicList(r, items)
	case '"':
		return types.String(r.unquote(at))
	case 't', 'f':
		return types.Bool(text == "true")
	case 'n':
		return types.NullValue
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(whole)
	}
	number, _ := strconv.ParseFloat(text, 64) // One that is out of range is infinite.
	return types.Double(number)
}

func (r *replyJSON) object(at span) traits.Mapper {
	fields := map[string]span{}
	r.eachField(at, func(key string, value span) { fields[key] = value })
	return types.NewDynamicMap(r, fields)
}

func (r *replyJSON) eachField(object span, visit func(key string, value span)) {
	for key := r.next(object.start+1, object); key != (span{}); {
		value := r.next(key.end, object)
		visit(r.unquote(key), value)
		key = r.next(value.end, object)
	}
}

// next is the first key or value after a position in a container, or zero if there is none.
func (r *replyJSON) next(from uint32, container span) span {
	rest := strings.TrimLeft(r.text[from:container.end-1], " \t\r\n,:")
	if rest == "" {
		return span{}
	}
	start := container.end - 1 - uint32(len(rest))
	return span{start, start + uint32(lengthOfValue(rest))}
}

func lengthOfValue(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i) - 1
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case ' ', '\t', '\r', '\n', ',', ':':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

// endOfString is the position after the string that starts at a position.
func endOfString(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func isVerbatim(quoted string) bool {
	return !strings.Contains(quoted, `\`) && utf8.ValidString(quoted)
}

func (r *replyJSON) unquote(at span) string {
	quoted := r.text[at.start:at.end]
	if isVerbatim(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // It is valid.
	return text
}

// shortObject is a CEL map that takes no memory of its own, so a list of many is small.
type shortObject struct {
	reply *replyJSON
	at    span
}

func (o shortObject) opened() traits.Mapper { return o.reply.object(o.at) }

// Find takes the last of a repeated key, as a decoder would.
func (o shortObject) Find(key ref.Val) (ref.Val, bool) {
	var found span
	wanted, isText := key.(types.String)
	o.reply.eachField(o.at, func(key string, value span) {
		if isText && key == string(wanted) {
			found = value
		}
	})
	if found == (span{}) {
		return nil, false
	}
	return o.reply.value(found), true
}

func (o shortObject) Contains(key ref.Val) ref.Val { return o.opened().Contains(key) }
func (o shortObject) ConvertToNative(t reflect.Type) (any, error) {
	return o.opened().ConvertToNative(t)
}
func (o shortObject) ConvertToType(t ref.Type) ref.Val { return o.opened().ConvertToType(t) }
func (o shortObject) Equal(other ref.Val) ref.Val      { return o.opened().Equal(other) }
func (o shortObject) Get(key ref.Val) ref.Val          { return o.opened().Get(key) }
func (o shortObject) IsZeroValue() bool                { return o.Size() == types.IntZero }
func (o shortObject) Iterator() traits.Iterator        { return o.opened().Iterator() }
func (o shortObject) Size() ref.Val                    { return o.opened().Size() }
func (o shortObject) Type() ref.Type                   { return types.MapType }
func (o shortObject) Value() any                       { return o }
