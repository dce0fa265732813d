package recipe

import (
	"fmt"
	"net/http"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// unreadable says why a reply cannot be read, and quotes none of it.
type unreadable struct{ error }

// partOf is a reply as an expression reads it. The reply is nil if none came.
func (c *conversation) partOf(e *exchange, part string) ref.Val {
	if e == nil {
		return types.NewErr("no reply")
	}
	c.read = e
	if e.parts[part] == nil {
		value, err := c.open(e, part)
		if err != nil {
			value = types.WrapErr(unreadable{err})
		}
		if e.parts == nil {
			e.parts = map[string]ref.Val{}
		}
		e.parts[part] = value
	}
	return e.parts[part]
}

func (c *conversation) open(e *exchange, part string) (ref.Val, error) {
	switch part {
	case partStatus:
		return types.Int(e.status), nil
	case partText:
		return types.String(strings.ToValidUTF8(e.body, "?")), nil
	case partHeaders:
		return openHeaders(e.headers), nil
	case partMetrics:
		return openMetrics(e.body, c.reserve)
	}
	weight, err := weighJSON(e.body)
	if err == nil {
		err = c.reserve(weight)
	}
	if err != nil {
		return nil, err
	}
	return openJSON(e.body), nil
}

// replyHeaders is a map whose keys are in lower case, and are found in any case.
// A header that was missed for its spelling would look like one that was not sent.
type replyHeaders struct{ traits.Mapper }

func openHeaders(headers http.Header) ref.Val {
	joined := make(map[string]string, len(headers))
	for name, values := range headers {
		joined[strings.ToLower(name)] = strings.ToValidUTF8(strings.Join(values, ", "), "?")
	}
	return replyHeaders{types.NewStringStringMap(types.DefaultTypeAdapter, joined)}
}

func lowered(key ref.Val) ref.Val {
	if name, isText := key.(types.String); isText {
		return types.String(strings.ToLower(string(name)))
	}
	return key
}

func (h replyHeaders) Find(key ref.Val) (ref.Val, bool) { return h.Mapper.Find(lowered(key)) }
func (h replyHeaders) Get(key ref.Val) ref.Val          { return h.Mapper.Get(lowered(key)) }
func (h replyHeaders) Contains(key ref.Val) ref.Val     { return h.Mapper.Contains(lowered(key)) }

// itemPart is a field of one reply to a request that has each.
type itemPart struct {
	name  string
	entry ref.Val
	reply *exchange
}

// itemParts opens such a field only when an expression reads it.
type itemParts struct{ *conversation }

// NativeToValue implements [types.Adapter].
func (p itemParts) NativeToValue(native any) ref.Val {
	part, isPart := native.(itemPart)
	switch {
	case !isPart:
		return valueOf(native)
	case part.name == varEntry:
		return part.entry
	default:
		return p.partOf(part.reply, part.name)
	}
}

// repliesToEach makes a request once for each item of its list, in turn.
func (s *scope) repliesToEach(name string, r *request) ref.Val {
	if replies := s.fixed[name]; replies != nil {
		return replies
	}
	var replies []ref.Val
	for i, entry := range s.items(r.Each) {
		reply := s.with(varEntry, entry).reply(fmt.Sprint(name, "-", i), r)
		fields := map[string]itemPart{}
		for _, part := range []string{varEntry, partStatus, partBody, partText} {
			fields[part] = itemPart{part, entry, reply}
		}
		replies = append(replies, types.NewDynamicMap(itemParts{s.conversation}, fields))
	}
	if s.failure != nil {
		return types.NewErr("no reply")
	}
	s.fixed[name] = types.NewRefValList(types.DefaultTypeAdapter, replies)
	return s.fixed[name]
}
