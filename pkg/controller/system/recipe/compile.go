package recipe

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// compiler checks a document, and gathers all of its faults.
type compiler struct {
	*document
	env  *cel.Env
	root *field.Path
	errs field.ErrorList
	// stage lists the variables that the part at hand may use.
	// It is nil in requests and let, which are judged where they are used.
	stage []string
	// uses holds what each request and each let names.
	uses map[string][]string
	// defining is the request or let at hand.
	defining string
}

var identifier = regexp.MustCompile(`^[a-z][A-Za-z0-9]{0,39}$`)

func compile(d *document, at *field.Path) field.ErrorList {
	c := &compiler{document: d, root: at, uses: map[string][]string{}}
	c.names()
	if len(c.errs) > 0 {
		return c.errs
	}
	var err error
	if c.env, err = d.environment(); err != nil {
		return field.ErrorList{field.Invalid(at, field.OmitValueType{}, err.Error())}
	}
	if d.TokenHeader != "" {
		c.invalid(at.Child("tokenHeader"), d.TokenHeader, validation.IsHTTPHeaderName(d.TokenHeader)...)
	}
	c.port(at.Child("port"), d.Port)
	c.definitions()
	c.memberStage(at.Child("member"))
	if d.Cluster != nil {
		c.clusterStage(at.Child("cluster"))
	}
	if d.Position != nil {
		c.positionStage(at.Child("position"))
	}
	c.actions(at.Child("actions"))
	return c.errs
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func (c *compiler) invalid(at *field.Path, value string, causes ...string) {
	for _, cause := range causes {
		c.errs = append(c.errs, field.Invalid(at, value, cause))
	}
}

func (c *compiler) require(present bool, at *field.Path, wayOut string) bool {
	if !present {
		c.errs = append(c.errs, field.Required(at, wayOut))
	}
	return present
}

func (c *compiler) port(at *field.Path, port int32) {
	if port != 0 {
		c.invalid(at, fmt.Sprint(port), validation.IsValidPortNum(int(port))...)
	}
}

func (c *compiler) names() {
	taken := sortedKeys(variables)
	check := func(section string, names []string) {
		for _, name := range names {
			at := c.root.Child(section, name)
			if !identifier.MatchString(name) {
				c.invalid(at, name, "use letters and digits, and start in lower case")
			} else if slices.Contains(taken, name) {
				c.invalid(at, name, "this name is taken; choose another")
			}
		}
		taken = append(taken, names...)
	}
	check("requests", sortedKeys(c.Requests))
	check("let", sortedKeys(c.Let))
	c.atMost(c.root.Child("let"), len(c.Let), maxLets)
	c.atMost(c.root.Child("requests"), len(c.Requests), maxRequests)
}

func (c *compiler) atMost(at *field.Path, has, most int) {
	if has > most {
		c.errs = append(c.errs, field.TooMany(at, has, most))
	}
}

func (c *compiler) definitions() {
	for _, c.defining = range sortedKeys(c.Requests) {
		at := c.root.Child("requests", c.defining)
		r := c.Requests[c.defining]
		if c.require(r != nil, at, "give it a path") {
			c.request(at, r)
			c.each(at.Child("each"), r.Each)
		}
	}
	for _, c.defining = range sortedKeys(c.Let) {
		c.required(c.root.Child("let", c.defining), c.Let[c.defining], cel.DynType)
	}
	c.defining = ""
	for _, name := range sortedKeys(c.uses) {
		section := "let"
		if c.Requests[name] != nil {
			section = "requests"
		}
		reached := c.reach(c.uses[name])
		if reached[name] {
			c.invalid(c.root.Child(section, name), name, "it depends on itself")
		}
		if let := c.Let[name]; let != nil {
			let.fixed = !slices.ContainsFunc(sortedKeys(variables), func(v string) bool {
				return reached[v] && v != varAuthenticated
			})
		}
	}
}

// each compiles the list of the request at hand, which gives entry its value in the rest of that request.
func (c *compiler) each(at *field.Path, list *expression) {
	if list != nil {
		c.uses[c.defining] = slices.DeleteFunc(c.uses[c.defining], func(name string) bool { return name == varEntry })
		c.optional(at, list, cel.DynType)
	}
}

// reach is the given variables, and all that those depend on.
func (c *compiler) reach(names []string) map[string]bool {
	reached := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]] = true
			queue = append(queue, c.uses[queue[0]]...)
		}
	}
	return reached
}

func (c *compiler) memberStage(at *field.Path) {
	m := &c.Member
	c.stage = []string{varSelf, varAuthenticated}
	c.require(len(m.Unhealthy) > 0, at.Child("unhealthy"), "give at least one rule that looks at a reply")
	c.rules(at.Child("unhealthy"), m.Unhealthy)
	c.optional(at.Child("leader"), m.Leader, cel.BoolType)
	c.optional(at.Child("electable"), m.Electable, cel.BoolType)
	c.rules(at.Child("critical"), m.Critical)
	c.optional(at.Child("order"), m.Order, cel.IntType)
	for _, name := range sortedKeys(m.Facts) {
		c.required(at.Child("facts", name), m.Facts[name], cel.DynType)
	}
}

func (c *compiler) clusterStage(at *field.Path) {
	s := c.Cluster
	c.stage = []string{varSelf, varAuthenticated, varMembers}
	c.optional(at.Child("from"), s.From, cel.BoolType)
	c.rules(at.Child("holds"), s.Holds)
	c.rules(at.Child("alarms"), s.Alarms)
	c.optional(at.Child("spare"), s.Spare, cel.IntType)
	if l := s.List; l != nil {
		at := at.Child("list")
		c.required(at.Child("of"), l.Of, cel.DynType)
		c.stage = append(c.stage, varEntry)
		c.required(at.Child("name"), l.Name, cel.StringType)
		c.required(at.Child("voter"), l.Voter, cel.BoolType)
		c.optional(at.Child("observer"), l.Observer, cel.BoolType)
		c.optional(at.Child("down"), l.Down, cel.BoolType)
		c.rules(at.Child("behind"), l.Behind)
	}
	c.stage = []string{varSelf, varAuthenticated, varMembers, varMember}
	c.rules(at.Child("members", "unhealthy"), s.Members.Unhealthy)
	c.rules(at.Child("members", "critical"), s.Members.Critical)
}

func (c *compiler) actions(at *field.Path) {
	for _, action := range sortedKeys(c.Actions) {
		at := at.Child(string(action))
		calls := c.Actions[action]
		c.stage = []string{varSelf, varAuthenticated, varMember}
		targets := []target{toLeader, toMember}
		if c.Cluster != nil && c.Cluster.List != nil {
			c.stage = append(c.stage, varEntry)
		}
		switch {
		case !slices.Contains(actions, action):
			c.errs = append(c.errs, field.NotSupported(at, action, actions))
		case action == HandOff:
			c.stage = append(c.stage, varSuccessor)
			c.require(c.Member.Leader != nil, c.root.Child("member", "leader"), "a hand-off needs to know who leads")
		case action != Join && action != Leave:
			c.stage = append(c.stage, varMembers)
			targets = append(targets, toEveryone)
		}
		c.atMost(at, len(calls), maxRequests)
		for i := range calls {
			c.call(at.Index(i), &calls[i], targets)
		}
	}
}

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

func (c *compiler) call(at *field.Path, call *call, targets []target) {
	c.request(at, &call.request)
	c.optional(at.Child("if"), call.If, cel.BoolType)
	c.body(at.Child("body"), call.Body)
	if call.Each != nil {
		c.errs = append(c.errs,
			field.Forbidden(at.Child("each"), "each goes with a request under requests, and not with one of an action"))
	}
	if call.To != "" && !slices.Contains(targets, call.To) {
		c.errs = append(c.errs, field.NotSupported(at.Child("to"), call.To, targets))
	}
	if call.Path != nil && !slices.Contains(methods, call.Method) {
		c.errs = append(c.errs, field.NotSupported(at.Child("method"), call.Method, methods))
	} else if call.Path == nil && (call.Method != "" || call.Body != nil) {
		c.errs = append(c.errs, field.Forbidden(at, "method and body go with path, and not with exec"))
	}
}

func (c *compiler) request(at *field.Path, r *request) {
	switch {
	case (r.Path == nil) == (len(r.Exec) == 0):
		c.errs = append(c.errs, field.Invalid(at, field.OmitValueType{}, "give exactly one of path and exec"))
	case r.Path == nil && (r.Port != 0 || r.Headers != nil || r.Statuses != nil):
		c.errs = append(c.errs, field.Forbidden(at, "port, headers and statuses go with path, and not with exec"))
	case r.Path != nil:
		c.template(at.Child("path"), r.Path)
		c.require(r.Port != 0 || c.Port != 0, at.Child("port"), "give this request a port, or the whole recipe")
		_, err := url.ParseRequestURI(strings.Join(r.Path.literals, "x"))
		if err != nil || !strings.HasPrefix(r.Path.source, "/") {
			c.invalid(at.Child("path"), r.Path.source,
				"give a path that begins with a slash; the request goes to the member's own address")
		}
	}
	c.port(at.Child("port"), r.Port)
	c.command(at.Child("exec"), r.Exec)
	for _, name := range sortedKeys(r.Headers) {
		c.invalid(at.Child("headers").Key(name), name, validation.IsHTTPHeaderName(name)...)
		c.template(at.Child("headers").Key(name), r.Headers[name])
	}
	for i, status := range r.Statuses {
		c.invalid(at.Child("statuses").Index(i), fmt.Sprint(status), validation.IsInRange(status, 200, 599)...)
	}
	outOfRange := validation.IsInRange(int(r.TimeoutSeconds), 0, int(maxTimeout.Seconds()))
	c.invalid(at.Child("timeoutSeconds"), fmt.Sprint(r.TimeoutSeconds), outOfRange...)
}

func (c *compiler) body(at *field.Path, b *body) {
	if b == nil {
		return
	}
	if b.text != nil {
		c.template(at, b.text)
	}
	for _, key := range sortedKeys(b.fields) {
		c.body(at.Key(key), b.fields[key])
	}
	for i, item := range b.items {
		c.body(at.Index(i), item)
	}
}

func (c *compiler) rules(at *field.Path, rules []rule) {
	for i, r := range rules {
		c.required(at.Index(i).Child("if"), r.If, cel.BoolType)
		c.template(at.Index(i).Child("why"), r.Why)
	}
}
