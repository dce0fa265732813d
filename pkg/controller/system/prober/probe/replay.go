package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/recipe"
	"quorate.dev/quorate/pkg/controller/system/recipe/recipedriver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// Replay is a probe of the replies in a folder.
type Replay struct {
	Dir string
	// Spec is nil for the driver that recorded them.
	Spec *v1alpha1.MembershipSpec
	// Down names the members to play as not running. One that the folder lacks is added to the set.
	Down []string
	// Action is one of a recipe's, or empty. Member is the one that it is for, or empty for the last that does not lead.
	Action recipe.Action
	Member string
}

// Action is what one of a recipe's actions would send.
type Action struct {
	Name     recipe.Action `json:"name"`
	Member   string        `json:"member"`
	Requests []Request     `json:"requests"`
	// Failure says why the action would stop after those.
	Failure string `json:"failure,omitempty"`
}

// Request is either HTTP or a command. It is without the driver's credentials.
type Request struct {
	To        string            `json:"to"`
	Method    string            `json:"method,omitempty"`
	Port      int32             `json:"port,omitempty"`
	Path      string            `json:"path,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	Body      string            `json:"body,omitempty"`
	Command   []string          `json:"command,omitempty"`
	Container string            `json:"container,omitempty"`
}

// Run connects to nothing.
func (r Replay) Run(ctx context.Context) (Result, error) {
	kept, err := recording.Read(os.DirFS(r.Dir))
	if err != nil {
		return Result{}, err
	}
	config := driver.Config{Spec: r.Spec}
	if r.Spec == nil && !kept.Membership.HasDriver() {
		return Result{}, errors.New("there is no " + recording.SetFile + " to name the driver; give a recipe or a set")
	} else if r.Spec == nil {
		config.Spec = new(profiles.Of("").Membership(kept.Membership))
	}
	// A recipe may ask for more if it has credentials.
	if !kept.Membership.HasDriver() || kept.Membership.Access().HasCredentials() {
		config.Access = driver.Access{Token: "[redacted]"}
	}
	members := kept.Members
	for _, name := range r.Down {
		if members, err = withDown(members, name); err != nil {
			return Result{}, err
		}
	}
	ctx = wire.With(ctx, kept.Player())
	result, err := observe(ctx, config, members)
	if err != nil || r.Action == "" {
		return result, err
	}
	if result.Action, err = r.rehearse(ctx, config, members, result); err != nil {
		return Result{}, err
	}
	return result, nil
}

func indexOf(members []driver.Peer, name string) int {
	return slices.IndexFunc(members, func(peer driver.Peer) bool { return peer.Name == name })
}

// withDown allows for replies that were saved by hand, which have no folder for a member that was down.
func withDown(members []driver.Peer, name string) ([]driver.Peer, error) {
	if i := indexOf(members, name); i >= 0 {
		members[i].Run = driver.Run{}
		return members, nil
	}
	set, ordinal, _ := v1alpha1.SplitOrdinal(name)
	for _, sibling := range members {
		if other, _, numbered := v1alpha1.SplitOrdinal(sibling.Name); !numbered || other != set {
			continue
		}
		added := driver.Peer{Name: name, Ordinal: ordinal}
		if len(sibling.Host) > len(sibling.Name) {
			added.Host = name + sibling.Host[len(sibling.Name):]
		}
		members = append(members, added)
		slices.SortStableFunc(members, func(a, b driver.Peer) int { return a.Ordinal - b.Ordinal })
		return members, nil
	}
	return nil, fmt.Errorf("%s cannot be played as down, since it is not named like the members, such as %s",
		name, members[0].Name)
}

func (r Replay) rehearse(
	ctx context.Context, config driver.Config, members []driver.Peer, seen Result,
) (*Action, error) {
	if config.Spec.Recipe == nil {
		return nil, errors.New("only a recipe's actions can be played")
	}
	compiled, errs := recipe.Of(config.Spec.Recipe, field.NewPath("recipe"))
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	verb, err := compiled.VerbOf(r.Action)
	if err != nil {
		return nil, err
	}
	leader := -1
	healthy := -1
	last := len(members) - 1
	for i, m := range seen.Members[:len(members)] {
		if m.Role != v1alpha1.RoleLeader {
			last = i
		} else if m.Health == v1alpha1.Healthy {
			leader = i
		}
	}
	action := &Action{Name: r.Action, Member: cmp.Or(r.Member, members[last].Name), Requests: []Request{}}
	about := indexOf(members, action.Member)
	if about < 0 {
		return nil, fmt.Errorf("there is no member %s; for one that has no replies, also give --down %[1]s", action.Member)
	}
	for i, m := range seen.Members[:len(members)] {
		if m.Health == v1alpha1.Healthy && (healthy < 0 || healthy == about) {
			healthy = i
		}
	}
	via := leader
	if leader < 0 || (leader == about && verb == driver.Leave) {
		via = healthy
	}
	if via < 0 {
		action.Failure = "no member is healthy, so there is none to ask"
		return action, nil
	}
	switch verb {
	case driver.Join:
		members[about].Phase = phase.Joining
	case driver.Leave:
		members[about].Phase = phase.Removing
	}
	call := driver.Call{Verb: verb, Via: members[via], About: members[about]}
	err = recipedriver.Rehearse(ctx, config, call, members, func(to driver.Peer, sent recipe.Request) {
		request := Request{To: to.Name, Command: sent.Command, Container: sent.Container}
		if sent.Command == nil {
			request = Request{
				To:      to.Name,
				Method:  sent.Method,
				Port:    sent.Port,
				Path:    sent.Path,
				Headers: sent.Headers,
				Body:    string(sent.Body),
			}
		}
		action.Requests = append(action.Requests, request)
	})
	if err != nil {
		action.Failure = err.Error()
	}
	return action, nil
}
