// Package recipe compiles and evaluates recipes: YAML files that describe a system by HTTP
// requests, and by CEL expressions over their replies. It opens no connection itself.
package recipe

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// document is a recipe as it is written. Compiling fills in its unexported fields.
type document struct {
	// Port is where requests go, unless they or the set name another.
	Port int32 `json:"port"`
	// TokenHeader is the header that carries a token. With none, it is a bearer token.
	TokenHeader string                 `json:"tokenHeader"`
	Requests    map[string]*request    `json:"requests"`
	Let         map[string]*expression `json:"let"`
	Member      memberStage            `json:"member"`
	Cluster     *clusterStage          `json:"cluster"`
	Position    *positionStage         `json:"position"`

	NoHandOffInRollout bool `json:"noHandOffInRollout"`
	LeavesOnStop       bool `json:"leavesOnStop"`
	// Unmanaged says why members cannot be added and removed. It is empty if they can.
	Unmanaged string `json:"unmanaged"`

	Actions map[Action][]call `json:"actions"`
}

// memberStage is worked out for each running member, from its own replies.
type memberStage struct {
	Unhealthy []rule                 `json:"unhealthy"`
	Leader    *expression            `json:"leader"`
	Electable *expression            `json:"electable"`
	Critical  []rule                 `json:"critical"`
	Order     *expression            `json:"order"`
	Facts     map[string]*expression `json:"facts"`
}

// clusterStage is worked out once, from the replies of the member whose word counts.
type clusterStage struct {
	From    *expression   `json:"from"`
	Members comparedStage `json:"members"`
	List    *list         `json:"list"`
	Holds   []rule        `json:"holds"`
	Alarms  []rule        `json:"alarms"`
	Spare   *expression   `json:"spare"`
}

// positionStage is worked out for each running member when a person asks for a diagnosis, and never by the controller.
type positionStage struct {
	KnowsLeader *expression `json:"knowsLeader"`
	Empty       *expression `json:"empty"`
	Cluster     *expression `json:"cluster"`
	Term        *expression `json:"term"`
	Index       *expression `json:"index"`
}

// comparedStage is worked out for each healthy member, from what the cluster stage knows.
type comparedStage struct {
	Unhealthy []rule `json:"unhealthy"`
	Critical  []rule `json:"critical"`
}

// list reads the system's own list of members.
type list struct {
	Of       *expression `json:"of"`
	Name     *expression `json:"name"`
	Voter    *expression `json:"voter"`
	Observer *expression `json:"observer"`
	Down     *expression `json:"down"`
	Behind   []rule      `json:"behind"`
}

// rule gives a reason while its condition holds.
type rule struct {
	If  *expression `json:"if"`
	Why *template   `json:"why"`
}

// request has exactly one of path and exec.
type request struct {
	Path           *template            `json:"path"`
	Port           int32                `json:"port"`
	Headers        map[string]*template `json:"headers"`
	Statuses       []int                `json:"statuses"`
	Exec           []*template          `json:"exec"`
	Container      string               `json:"container"`
	TimeoutSeconds int32                `json:"timeoutSeconds"`
	// Optional makes 404 an answer in an observation. In an action, it lets the rest go on if this request fails.
	Optional bool `json:"optional"`
	// Each has a request of an observation made once for each item of a list, which is then entry.
	Each *expression `json:"each"`

	// keepsHeaders is set if an expression reads the headers of its reply.
	keepsHeaders bool
}

// call is one request of an action, which may change the system.
type call struct {
	request `json:",inline"`
	Method  string      `json:"method"`
	Body    *body       `json:"body"`
	To      target      `json:"to"`
	If      *expression `json:"if"`
}

// target says which members a call goes to.
type target string

const (
	toLeader   target = "leader"
	toMember   target = "member"
	toEveryone target = "everyone"
)

// Action names a list of requests that changes a system. Each must be safe to repeat.
type Action string

// These change who leads or who is a member. The other actions go around those, and around restarts.
const (
	HandOff Action = "handOff"
	Join    Action = "join"
	Leave   Action = "leave"
)

var actions = []Action{
	HandOff, Join, Leave, "beforeRestart", "afterRestart", "afterHandOff", "afterJoin", "afterRemoval", "afterRollout",
}

var optionalVerbs = []driver.Verb{
	driver.AfterHandOff, driver.AfterJoin, driver.AfterRemoval, driver.AfterRestart, driver.AfterRollout,
	driver.BeforeRestart,
}

// actionOf is a verb as a recipe spells it, or "".
func actionOf(verb driver.Verb) Action {
	if i := slices.IndexFunc(actions, func(a Action) bool { return strings.EqualFold(string(a), string(verb)) }); i >= 0 {
		return actions[i]
	}
	return ""
}

// VerbOf is the call that makes one of a recipe's actions.
func (r *Recipe) VerbOf(action Action) (driver.Verb, error) {
	for _, verb := range append([]driver.Verb{driver.HandOff, driver.Join, driver.Leave}, optionalVerbs...) {
		if actionOf(verb) == action && r.Has(action) {
			return verb, nil
		}
	}
	return "", fmt.Errorf("the recipe has no action %q; it has %q", action, sortedKeys(r.Actions))
}

// expression is CEL.
type expression struct {
	source string
	// field is its place in the recipe.
	field string
	// uses lists the variables that it names.
	uses []string
	// fixed is set for a let that has one value in all the scopes of a member.
	fixed   bool
	program cel.Program
	// fault is set if YAML took the expression for something other than text.
	fault error
}

// UnmarshalJSON takes true and 1 for expressions too. It leaves faults to the compiler, which knows the field.
func (e *expression) UnmarshalJSON(data []byte) error {
	e.source, e.fault = scalar(data)
	return nil
}

func scalar(data []byte) (text string, err error) {
	switch data[0] {
	case '"':
		err = json.Unmarshal(data, &text)
		return text, err
	case '{', '[':
		return string(data), errors.New("YAML reads this as a list or a mapping; put it in quotes, or on a line of its own after >-")
	}
	return string(data), nil
}
