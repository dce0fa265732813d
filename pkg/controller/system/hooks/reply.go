package hooks

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	strictjson "sigs.k8s.io/json"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// maxReply is the size of the largest answer from an observe hook.
const maxReply = 64 << 10

// reply is what an observe hook answers.
type reply struct {
	Healthy *bool          `json:"healthy"`
	Role    v1alpha1.Role  `json:"role"`
	Message string         `json:"message"`
	Hold    string         `json:"hold"`
	Members []listedMember `json:"members"`
}

type listedMember struct {
	Name     string `json:"name"`
	Voter    bool   `json:"voter"`
	Down     bool   `json:"down"`
	Observer bool   `json:"observer"`
}

var roles = []v1alpha1.Role{v1alpha1.RoleLeader, v1alpha1.RoleFollower, v1alpha1.RoleLearner}

// parseReply is strict, because a misspelt hold that was passed over would let a rollout go on.
func parseReply(out []byte) (reply, error) {
	if len(out) > maxReply {
		return reply{}, fmt.Errorf("the answer is over %d KiB", maxReply>>10)
	}
	if len(bytes.TrimSpace(out)) == 0 {
		return reply{}, errors.New("the answer is empty")
	}
	var r reply
	misspelt, err := strictjson.UnmarshalStrict(out, &r)
	if malformed, offset := strictjson.SyntaxErrorOffset(err); malformed {
		err = fmt.Errorf("it is not one JSON value, from byte %d on", offset)
	} else if len(misspelt) > 0 {
		err = errors.New(driver.Screen(misspelt[0].Error())) // It quotes a key.
	} else if err == nil {
		err = r.check()
	}
	if err != nil {
		return reply{}, fmt.Errorf("bad answer: %s", driver.Shorten(err.Error(), driver.MaxText))
	}
	return r, nil
}

func (r reply) check() error {
	if r.Healthy == nil {
		return errors.New(`"healthy" is required`)
	}
	if r.Role != "" && !slices.Contains(roles, r.Role) {
		return fmt.Errorf("the role is not one of %v", roles)
	}
	names := sets.New[string]()
	for i, s := range r.Members {
		if s.Name == "" || names.Has(s.Name) {
			return fmt.Errorf("members[%d] needs a name of its own", i)
		}
		names.Insert(s.Name)
	}
	return nil
}
