package reconcile

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/reconcile/configs"
)

// ConfigWatcher follows the objects under rotation.restartOn.
type ConfigWatcher interface {
	// Watch says which objects a set names now. Known is false until each has been read once.
	Watch(key cache.ObjectName, refs []restarton.ConfigRef) (configs []restarton.Config, known bool)
	Start(ctx context.Context, wake func(cache.ObjectName)) (wait func())
}

// gatherDependencies adds what a set's rotation says that it depends on.
// It reports false while an object has yet to be read.
func (s *Sync) gatherDependencies(facts *member.Facts) (known bool) {
	if len(s.Set.Spec.Rotation.After) > 0 {
		facts.Others = rotation.AwaitOthers(s.Set, func(name string) *v1alpha1.QuorumSet {
			other := s.findOther(name)
			if other != nil && len(other.Spec.Rotation.RestartOn.Secrets) > 0 {
				facts.OthersLag = configs.PollInterval
			}
			return other
		})
	}
	facts.Config, known = s.Configs.Watch(s.Key, restarton.ConfigRefs(&s.Set.Spec))
	return known
}

// findOther gives the set or the guard of a name. Where there are both, the one that has a roster is at work.
func (s *Sync) findOther(name string) (found *v1alpha1.QuorumSet) {
	for _, c := range s.controllers {
		other, hasRoster := c.describe(s.Set.Namespace, name)
		found = cmp.Or(other, found)
		if hasRoster {
			break
		}
	}
	if found == nil && s.Listing.Load() {
		return &v1alpha1.QuorumSet{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1}}
	}
	return found
}
